"""The site against stock Jupyter Book on the same sources: build time and first-load bytes.

python benchmarks/site_weight.py [ROUNDS]
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import Browser, Response, sync_playwright

from tensor_recipes.publishing.server import open_server

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 1
STOCK_CONFIG = 'title: Tensor Recipes\nexecute: {execute_notebooks: "off"}\n'


def stock_sources(folder: Path) -> Path:
    for name in ("book", "notebooks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("_*"))
    shutil.copy(ROOT / "_toc.yml", folder)
    (folder / "_config.yml").write_text(STOCK_CONFIG)
    return folder


def seconds(program: str, *arguments: str | Path) -> float:
    start = time.perf_counter()
    command = [Path(sys.executable).with_name(program), *arguments]
    subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    return time.perf_counter() - start


def first_loads(browser: Browser, site: Path, pages: list[str]) -> list[int]:
    """Uncompressed bytes for each page with an empty cache. Other hosts are blocked."""
    sizes = []
    with open_server(site, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for page in pages:
            responses: list[Response] = []
            tab = browser.new_page()
            tab.route(re.compile(r"^(?!http://127\.0\.0\.1)"), lambda route: route.abort())
            tab.on("response", lambda response, seen=responses: seen.append(response))
            tab.goto(f"http://127.0.0.1:{server.server_port}/{page}", wait_until="networkidle")
            sizes.append(sum(int(r.headers.get("content-length", 0)) for r in responses))
            tab.close()
        server.shutdown()
    return sizes


def main() -> None:
    notebooks = sorted(ROOT.glob("notebooks/*/*.ipynb"), key=lambda path: path.stat().st_size)
    # Every tenth by size, and the three heaviest, whose pictures make the ratio worst.
    sample = [*notebooks[:-3:10], *notebooks[-3:]]
    pages = [path.relative_to(ROOT).with_suffix(".html").as_posix() for path in sample]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        ours, stock = Path(folder, "ours"), stock_sources(Path(folder, "stock"))
        # Stock has one language too.
        english = ("tensor-recipes", "build", "--english-only", "--out", ours)
        our_times, stock_times = [], []
        for _ in range(ROUNDS):
            shutil.rmtree(stock / "_build", ignore_errors=True)
            stock_times.append(seconds("jupyter-book", "build", stock))
            our_times.append(seconds(*english))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        our_bytes = first_loads(browser, ours, pages)
        stock_bytes = first_loads(browser, stock / "_build/html", pages)

    pairs = sorted(zip(our_bytes, stock_bytes, strict=True), key=lambda pair: pair[0] / pair[1])
    print("| | This site | Stock | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for name, (mine, theirs) in [("median", pairs[len(pairs) // 2]), ("worst", pairs[-1])]:
        row = f"{mine / 1e6:.2f} MB | {theirs / 1e6:.2f} MB | {mine / theirs:.3f}"
        print(f"| First load, {name} of {len(pairs)} recipes | {row} | at most 0.35 |")
    ours_s, stock_s = statistics.median(our_times), statistics.median(stock_times)
    print(
        f"| Cold build | {ours_s:.1f} s | {stock_s:.1f} s | {ours_s / stock_s:.2f} | at most 1.3 |"
    )


if __name__ == "__main__":
    main()
