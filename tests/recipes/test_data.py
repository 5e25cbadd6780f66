"""The code to copy in the `data` chapter, on other input than its pages use."""

import json
import pickle
from collections import Counter

import numpy as np
import pytest
import torch
from copied_code import first_cell
from PIL import ExifTags, Image
from torch.utils.data import DataLoader, TensorDataset


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


@pytest.fixture
def images():
    return first_cell("data/dataset-and-dataloader")


def test_every_ordinary_image_gives_one_shape_and_range(images, tmp_path):
    white = Image.new("RGB", (9, 14), "white")
    files = {"RGB": "a.JPEG", "RGBA": "b c.png", "L": "猫.bmp", "1": "d.png", "CMYK": "e.tif"}
    for mode, name in files.items():
        save(white.convert(mode), tmp_path / "白 [1]" / name)
    save(white.quantize(), tmp_path / "白 [1]" / "f.gif")
    (tmp_path / "__MACOSX").mkdir()
    (tmp_path / "README.txt").touch()
    batch, labels = next(iter(DataLoader(images.ImagesByClass(str(tmp_path), (4, 7)), 9)))
    assert torch.equal(batch, torch.ones(6, 3, 4, 7))
    assert labels.tolist() == [0] * 6


def test_no_image_is_skipped_for_its_suffix(images, tmp_path):
    for name, kind in {"a.jpg": "JPEG", "b.jpe": "JPEG", "c.tga": "TGA", "d": "PNG"}.items():
        save(Image.new("RGB", (3, 2)), tmp_path / "cat" / name, format=kind)
    (tmp_path / "cat" / "a.XML").touch()
    assert len(list(images.ImagesByClass(tmp_path, (2, 2)))) == 4
    (tmp_path / "cat" / "e.cr3").write_bytes(b"a camera's own format")
    with pytest.raises(OSError, match=r"cannot identify image file .*e\.cr3"):
        list(images.ImagesByClass(tmp_path, (2, 2)))


def test_an_image_is_turned_upright_and_keeps_its_pixels(images, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save(Image.fromarray(np.rot90(pixels)), tmp_path / "a.png", exif=exif)
    loaded = images.load_image(tmp_path / "a.png", (4, 6))
    np.testing.assert_allclose(loaded.permute(1, 2, 0) * 255, pixels, atol=1e-4)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_a_drawing_on_a_transparent_background_stays_visible(images, tmp_path, mode):
    drawing = Image.fromarray(np.array([[[0, 0, 0, 255], [0, 0, 0, 0]]], dtype=np.uint8))
    save(drawing.convert(mode), tmp_path / "a.png")
    assert images.load_image(tmp_path / "a.png", (1, 2)).tolist() == [[[0, 1]]] * 3


def test_a_16_bit_image_is_not_clipped_silently(images, tmp_path):
    save(Image.fromarray(np.full((2, 2), 999, dtype=np.uint16)), tmp_path / "a.png")
    with pytest.raises(ValueError, match="more than 8 bits"):
        images.load_image(tmp_path / "a.png", (2, 2))


@pytest.mark.parametrize(
    ("files", "classes", "message"),
    [
        (["a.png"], None, "one folder for each class"),
        (["train/cat/a.png", "val/cat/b.png"], None, "images of one class"),
        (["cat/a.png", "cat/more/b.png"], None, "no folders"),
        (["cat/a.png", "owl/b.png"], ["cat", "dog"], "owl is not one of the classes"),
    ],
)
def test_a_wrong_folder_is_named(images, tmp_path, files, classes, message):
    for name in files:
        save(Image.new("L", (1, 1)), tmp_path / name)
    with pytest.raises(ValueError, match=message):
        images.ImagesByClass(tmp_path, classes=classes)


@pytest.fixture
def splitting():
    return first_cell("data/train-validation-split")


@pytest.mark.parametrize(
    "form",
    [list, np.array, torch.tensor, lambda x: list(torch.tensor(x)), lambda x: [*map(str, x)]],
)
def test_a_split_holds_out_its_fraction_of_each_class(splitting, form):
    labels = np.random.default_rng(0).permutation([7] * 40 + [-1] * 12 + [3] * 2).tolist()
    train, validation = splitting.split_by_class(form(labels), 0.25, seed=3)
    assert sorted(train + validation) == list(range(54))
    assert Counter(labels[n] for n in validation) == {7: 10, -1: 3, 3: 1}
    assert validation == splitting.split_by_class(form(labels), 0.25, seed=3)[1]
    assert validation != splitting.split_by_class(form(labels), 0.25, seed=4)[1]


@pytest.mark.parametrize(
    ("labels", "fraction"),
    [([], 0.2), ([0, 0, 1], 0.2), ([0, 0], 20), (np.eye(4), 0.2), ([0, 0, np.nan, np.nan], 0.5)],
)
def test_a_split_that_cannot_be_made_stops(splitting, labels, fraction):
    with pytest.raises(ValueError, match=r"one label for each|at least 2"):
        splitting.split_by_class(labels, fraction)


def test_only_the_input_is_transformed(splitting):
    ones = torch.ones(2, 3)
    sample = splitting.Transformed(TensorDataset(ones, ones, ones), torch.neg)[1]
    assert [part.sum() for part in sample] == [-3, 3, 3]
    with pytest.raises(TypeError, match="must be a tuple"):
        splitting.Transformed(ones, torch.neg)[0]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (b'id,a b,kind\r\n7,-1.5,"x, y"\r\n8,2e1,0\r\n\r\n', {}),
        (b'\xef\xbb\xbfa b , kind\n -1.5 , "x, y"\n\n20, 0', {}),
        (b"kind;a b;\nx, y;-1.5;\n0;20;\n;;\n", {"delimiter": ";"}),
        (
            "a b\tkind\n-1.5\tx, y\n20\t0\n".encode("utf-16"),
            {"delimiter": "\t", "encoding": "utf-16"},
        ),
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, content, options):
    (tmp_path / "t.csv").write_bytes(content)
    read_table = first_cell("data/csv-dataset").read_table
    x, targets = read_table(tmp_path / "t.csv", ["a b"], "kind", **options)
    assert (x.tolist(), targets) == ([[-1.5], [20]], ["x, y", "0"])
    assert read_table(tmp_path / "t.csv", [], "kind", **options)[1] == targets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least one row"),
        ("a;y\n1;2", "'a' must appear once"),
        ("a,a,y\n1,2,3", "'a' must appear once"),
        ("a,y\n1,2\n\n1,5,2", "line 4 needs 2 fields"),
        ("a,y\n1,", "and a target"),
        ("a,y\nNaN,2", "line 2, column a: 'NaN'"),
        ("a,y\n?,2", "line 2, column a: '?'"),
    ],
)
def test_a_fault_in_a_table_is_named(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ValueError) as error:
        first_cell("data/csv-dataset").read_table(tmp_path / "t.csv", ["a"], "y")
    assert message in str(error.value)


def test_the_target_is_not_a_feature(tmp_path):
    (tmp_path / "t.csv").write_text("a,y\n1,2")
    with pytest.raises(ValueError, match="must not be one of the features"):
        first_cell("data/csv-dataset").read_table(tmp_path / "t.csv", ["a", "y"], "y")


def test_samples_of_one_layout_are_those_that_collate_together():
    samples = [
        {"x": np.ones((2, 3)), "ids": [1, 2]},
        {"ids": (3, 4), "x": np.zeros((2, 3))},
        {"x": np.ones((3, 2)), "ids": [1, 2]},
        {"x": np.ones((2, 3)), "ids": [1]},
        {"x": None, "ids": [1, 2]},
    ]
    groups = first_cell("data/collate-batches").group_by_layout(samples)
    assert list(groups.values()) == [[0, 1], [2], [3], [4]]
    assert torch.utils.data.default_collate(samples[:2])["x"].shape == (2, 2, 3)
    for odd in samples[2:]:
        with pytest.raises((RuntimeError, TypeError)):
            torch.utils.data.default_collate([samples[0], odd])


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float64])
@pytest.mark.parametrize("shapes", [[(1, 2)], [(5, 2), (1, 2)], [(1, 2, 3, 4), (2, 2, 5, 1)]])
def test_mean_and_std_match_numpy(shapes, dtype):
    rng = np.random.default_rng(0)
    arrays = [rng.integers(0, 256, shape) for shape in shapes]
    channels = np.concatenate([np.moveaxis(a, 1, 0).reshape(2, -1) for a in arrays], axis=1)
    batches = ([torch.tensor(a).to(dtype), "label"] for a in arrays)
    mean, std = first_cell("data/mean-and-std").mean_and_std(batches)
    np.testing.assert_allclose([mean, std], [channels.mean(1), channels.std(1)], rtol=1e-6)


@pytest.mark.parametrize("batches", [[], [torch.ones(0, 2)], [torch.full((1, 1), torch.nan)]])
def test_mean_and_std_of_nothing_stop(batches):
    with pytest.raises(ValueError, match=r"no batches|empty"):
        first_cell("data/mean-and-std").mean_and_std(batches)


@pytest.mark.parametrize("labels", [[9, -1, 9, 9], ["b", "a", "b", "b"], torch.arange(4) != 1])
def test_each_class_gets_the_same_total_weight(labels):
    sampler = first_cell("data/unbalanced-classes").balanced_sampler(labels)
    assert sampler.weights.tolist() == [1 / 3, 1, 1 / 3, 1 / 3] and len(sampler) == 4


def test_one_hot_labels_are_not_balanced_silently():
    with pytest.raises(ValueError, match="one class for each sample"):
        first_cell("data/unbalanced-classes").balanced_sampler(torch.eye(3))


def test_the_dataset_of_the_workers_script_can_be_sent_to_a_worker(capsys):
    script = first_cell("data/dataloader-workers")
    assert pickle.loads(pickle.dumps(script.Squares()))[3] == 9
    script.main(workers=0)
    assert capsys.readouterr().out == "[[0, 1], [4, 9]]\n"


def test_every_crop_and_flip_is_drawn_and_shared():
    augment = first_cell("data/random-augmentation").random_crop_and_flip
    pixels = torch.arange(12).view(4, 3)
    torch.manual_seed(0)
    seen = set()
    for _ in range(150):
        video, mask = augment(pixels.expand(2, 3, 4, 3).double(), pixels, size=(2, 2))
        assert torch.equal(video, mask.expand(2, 3, 2, 2).double())
        seen.add(tuple(mask.flatten().tolist()))
        mask.zero_()
    windows = pixels.unfold(0, 2, 1).unfold(1, 2, 1)
    assert seen == {*map(tuple, torch.cat([windows, windows.flip(-1)]).reshape(-1, 4).tolist())}
    for tensors, size in [((pixels, pixels.T), (2, 2)), ((pixels,), (2, 4))]:
        with pytest.raises(ValueError, match="one height and width"):
            augment(*tensors, size=size)


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize(("count", "workers", "buffer"), [(0, 0, 3), (1, 2, 0), (11, 3, 2)])
def test_a_stream_gives_each_line_once(tmp_path, count, workers, buffer):
    path = tmp_path / "a.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n \r\n".join(b'{"n": %d}' % n for n in range(count)))
    stream = first_cell("data/iterable-dataset").Lines(path, json.loads, buffer)
    context = "fork" if workers else None
    loader = DataLoader(stream, None, num_workers=workers, multiprocessing_context=context)
    assert sorted(sample["n"] for sample in loader) == list(range(count))


def test_mindspore_samples_are_the_chosen_rows():
    page = first_cell("data/mindspore-dataset")
    pictures = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
    source = page.Samples(pictures, [5, 6, 7, 8], [3, 0])
    x, y = next(iter(page.ds.GeneratorDataset(source, ["x", "y"], shuffle=False).batch(2)))
    assert np.array_equal(x.asnumpy(), pictures[[3, 0]]) and y.asnumpy().tolist() == [8, 5]
    with pytest.raises(ValueError, match="integer class number"):
        page.Samples(pictures, [0.5] * 4, [0])


@pytest.mark.parametrize("last", ["fine", 'a 5" nail'])
def test_a_stray_quote_does_not_swallow_the_rows_after_it(last, tmp_path):
    read_table, path = first_cell("data/csv-dataset").read_table, tmp_path / "reviews.tsv"
    path.write_text(f'x\ty\tnote\n1\ta\t"good\n2\tb\tbad\n3\tc\t{last}\n')
    with pytest.raises(ValueError, match='" is out of place, on line 4 or above'):
        read_table(path, ["x"], "y", delimiter="\t")
    path.write_text(f'x\ty\tnote\n1\ta\t"two\nlines"\n3\tc\t{last}\n')
    values, targets = read_table(path, ["x"], "y", delimiter="\t")
    assert (values.tolist(), targets) == ([[1], [3]], ["a", "c"])


def test_mean_and_std_does_not_take_an_images_rows_for_channels():
    mean_and_std, images = first_cell("data/mean-and-std").mean_and_std, torch.rand(5, 3, 4, 2)
    for samples in (images, TensorDataset(images)):
        with pytest.raises(TypeError, match="batches, not samples"):
            mean_and_std(samples)
    torch.testing.assert_close(mean_and_std([images])[0], images.mean((0, 2, 3)))


def test_mindspore_samples_stop_on_a_mask():
    with pytest.raises(TypeError, match="row numbers"):
        first_cell("data/mindspore-dataset").Samples(np.eye(2), [0, 1], np.array([True, False]))


def test_read_table_stops_at_a_whole_number_that_float32_would_round(tmp_path):
    (path := tmp_path / "t.csv").write_text("time,y\n1700000001,a\n")
    with pytest.raises(ValueError, match="line 2, column time: float32 cannot hold"):
        first_cell("data/csv-dataset").read_table(path, ["time"], "y")
