format: jb-book
root: book/index
parts:
  - caption: Find an answer
    chapters:
      - file: book/errors
      - file: book/apis
      - file: book/explorer
  - caption: Everyday PyTorch
    chapters:
      - file: notebooks/tensor-conversion/index
        sections:
          - file: notebooks/tensor-conversion/numpy-to-tensor
          - file: notebooks/tensor-conversion/tensor-to-numpy
          - file: notebooks/tensor-conversion/list-to-tensor
          - file: notebooks/tensor-conversion/dtypes
          - file: notebooks/tensor-conversion/double-and-float
          - file: notebooks/tensor-conversion/long-and-float
          - file: notebooks/tensor-conversion/view-reshape-permute
          - file: notebooks/tensor-conversion/squeeze-unsqueeze
          - file: notebooks/tensor-conversion/clone-and-detach
          - file: notebooks/tensor-conversion/variable-and-data
          - file: notebooks/tensor-conversion/pytorch-to-mindspore
          - file: notebooks/tensor-conversion/mindspore-in-place
      - file: notebooks/tensor-ops/index
        sections:
          - file: notebooks/tensor-ops/which-dim
          - file: notebooks/tensor-ops/broadcasting
          - file: notebooks/tensor-ops/expand-and-repeat
          - file: notebooks/tensor-ops/cat-and-stack
          - file: notebooks/tensor-ops/index-and-mask
          - file: notebooks/tensor-ops/gather-and-scatter
          - file: notebooks/tensor-ops/one-hot
          - file: notebooks/tensor-ops/matrix-products
          - file: notebooks/tensor-ops/tensor-in-if
      - file: notebooks/autograd/index
        sections:
          - file: notebooks/autograd/how-backward-works
          - file: notebooks/autograd/gradient-is-none
          - file: notebooks/autograd/gradient-is-zero
          - file: notebooks/autograd/nan-gradients
          - file: notebooks/autograd/backward-twice
          - file: notebooks/autograd/in-place-operations
          - file: notebooks/autograd/two-optimizers
          - file: notebooks/autograd/input-gradients
          - file: notebooks/autograd/second-derivatives
          - file: notebooks/autograd/jacobian
          - file: notebooks/autograd/custom-function
      - file: notebooks/modules/index
        sections:
          - file: notebooks/modules/write-a-module
          - file: notebooks/modules/parameters-and-buffers
          - file: notebooks/modules/linear-after-conv
          - file: notebooks/modules/normalization-layers
          - file: notebooks/modules/count-parameters
          - file: notebooks/modules/initialize-weights
          - file: notebooks/modules/replace-a-layer
          - file: notebooks/modules/copy-or-share-a-layer
      - file: notebooks/data/index
        sections:
          - file: notebooks/data/dataset-and-dataloader
          - file: notebooks/data/csv-dataset
          - file: notebooks/data/collate-batches
          - file: notebooks/data/train-validation-split
          - file: notebooks/data/mean-and-std
          - file: notebooks/data/unbalanced-classes
          - file: notebooks/data/dataloader-workers
          - file: notebooks/data/random-augmentation
          - file: notebooks/data/iterable-dataset
          - file: notebooks/data/mindspore-dataset
      - file: notebooks/training/index
        sections:
          - file: notebooks/training/training-loop
          - file: notebooks/training/eval-and-no-grad
          - file: notebooks/training/metrics
          - file: notebooks/training/cross-entropy-targets
          - file: notebooks/training/logits-and-softmax
          - file: notebooks/training/mask-and-sequence-loss
          - file: notebooks/training/label-smoothing
          - file: notebooks/training/binary-and-multi-label-loss
          - file: notebooks/training/class-weights
          - file: notebooks/training/regression-and-custom-loss
          - file: notebooks/training/loss-not-decreasing
          - file: notebooks/training/nan-loss
          - file: notebooks/training/overfitting-and-early-stopping
          - file: notebooks/training/reproducibility
          - file: notebooks/training/choose-an-optimizer
          - file: notebooks/training/learning-rate-schedules
          - file: notebooks/training/parameter-groups
          - file: notebooks/training/weight-decay
          - file: notebooks/training/clip-gradients
          - file: notebooks/training/gradient-accumulation
          - file: notebooks/training/average-weights
          - file: notebooks/training/fine-tune
          - file: notebooks/training/freeze-layers
          - file: notebooks/training/freeze-batchnorm
          - file: notebooks/training/mindspore-training-loop
          - file: notebooks/training/mindspore-cross-entropy
          - file: notebooks/training/complete-project
      - file: notebooks/checkpointing/index
        sections:
          - file: notebooks/checkpointing/weights-or-whole-model
          - file: notebooks/checkpointing/weights-only-load-failed
          - file: notebooks/checkpointing/resume-training
          - file: notebooks/checkpointing/latest-and-best
          - file: notebooks/checkpointing/key-prefixes
          - file: notebooks/checkpointing/changed-classifier-head
          - file: notebooks/checkpointing/position-embedding-size
          - file: notebooks/checkpointing/gpu-checkpoint-on-cpu
          - file: notebooks/checkpointing/truncated-checkpoint
          - file: notebooks/checkpointing/mindspore-save-and-resume
      - file: notebooks/devices/index
        sections:
          - file: notebooks/devices/is-the-gpu-used
          - file: notebooks/devices/tensors-on-two-devices
          - file: notebooks/devices/out-of-memory
          - file: notebooks/devices/device-side-assert
          - file: notebooks/devices/cuda-errors
          - file: notebooks/devices/mixed-precision
          - file: notebooks/devices/time-and-profile
          - file: notebooks/devices/several-gpus
          - file: notebooks/devices/apple-mps
  - caption: Images, sequences and hooks
    chapters:
      - file: notebooks/images/index
        sections:
          - file: notebooks/images/pillow-to-tensor
          - file: notebooks/images/tensor-to-pillow
          - file: notebooks/images/resize-short-side
          - file: notebooks/images/square-thumbnail
          - file: notebooks/images/show-a-batch
          - file: notebooks/images/predict-one-image
      - file: notebooks/sequences/index
        sections:
          - file: notebooks/sequences/embedding
          - file: notebooks/sequences/lstm-and-gru
          - file: notebooks/sequences/packed-sequences
          - file: notebooks/sequences/time-series-windows
          - file: notebooks/sequences/attention-shapes
          - file: notebooks/sequences/attention-masks
          - file: notebooks/sequences/attention-nan
          - file: notebooks/sequences/positional-encoding
          - file: notebooks/sequences/sample-next-token
      - file: notebooks/hooks/index
        sections:
          - file: notebooks/hooks/set-weights-by-hand
          - file: notebooks/hooks/collect-activations
          - file: notebooks/hooks/intermediate-gradient
          - file: notebooks/hooks/change-values-and-remove-hooks
          - file: notebooks/hooks/remove-hooks
          - file: notebooks/hooks/grad-cam
          - file: notebooks/hooks/mindspore-hooks
  - caption: Sliding windows
    chapters:
      - file: notebooks/pool-unpool/index
        sections:
          - file: notebooks/pool-unpool/max-or-average
          - file: notebooks/pool-unpool/output-size-and-ceil-mode
          - file: notebooks/pool-unpool/max-unpool
      - file: notebooks/transposed-conv/index
        sections:
          - file: notebooks/transposed-conv/conv-output-size
          - file: notebooks/transposed-conv/conv-input-shape
          - file: notebooks/transposed-conv/conv-same-padding
          - file: notebooks/transposed-conv/output-padding
          - file: notebooks/transposed-conv/encoder-decoder
          - file: notebooks/transposed-conv/unet-odd-sizes
          - file: notebooks/transposed-conv/checkerboard-artefacts
          - file: notebooks/transposed-conv/mindspore-and-keras
          - file: notebooks/transposed-conv/megengine-output-padding
      - file: notebooks/padding/index
        sections:
          - file: notebooks/padding/pad-order
          - file: notebooks/padding/modes-and-negative-padding
          - file: notebooks/padding/pad-a-batch
          - file: notebooks/padding/mindspore-keras-numpy
          - file: notebooks/padding/mindspore-negative-padding
      - file: notebooks/unfold/index
        sections:
          - file: notebooks/unfold/what-unfold-extracts
          - file: notebooks/unfold/convolution-and-fold
          - file: notebooks/unfold/mindspore-unfold
          - file: notebooks/unfold/tensorflow-patch-order
  - caption: Across frameworks
    chapters:
      - file: notebooks/cross-framework-pooling/index
        sections:
          - file: notebooks/cross-framework-pooling/same-is-not-padding-1
          - file: notebooks/cross-framework-pooling/match-any-size
          - file: notebooks/cross-framework-pooling/average-divisor
          - file: notebooks/cross-framework-pooling/defaults-layout-nan
          - file: notebooks/cross-framework-pooling/max-pool-nan
          - file: notebooks/cross-framework-pooling/keras-without-onednn
          - file: notebooks/cross-framework-pooling/megengine-pooling
      - file: notebooks/global-pooling/index
        sections:
          - file: notebooks/global-pooling/global-average-pooling
          - file: notebooks/global-pooling/adaptive-bins
          - file: notebooks/global-pooling/adaptive-pooling-keras-mindspore
          - file: notebooks/global-pooling/compare-floats
          - file: notebooks/global-pooling/megengine-global-pooling
          - file: notebooks/global-pooling/channel-attention
          - file: notebooks/global-pooling/megengine-channel-attention
          - file: notebooks/global-pooling/megengine-memory-growth
          - file: notebooks/global-pooling/tvm-rewrite
      - file: notebooks/porting/index
        sections:
          - file: notebooks/porting/checklist
          - file: notebooks/porting/port-a-model
          - file: notebooks/porting/weights-through-safetensors
          - file: notebooks/porting/resnet18
          - file: notebooks/porting/find-the-wrong-layer
          - file: notebooks/porting/unet
          - file: notebooks/porting/transformer-by-hand
          - file: notebooks/porting/keras-and-pytorch-weights
          - file: notebooks/porting/same-name-other-meaning
          - file: notebooks/porting/keras-add-wrong-axis
          - file: notebooks/porting/kernel-unregistered
          - file: notebooks/porting/interpolate
          - file: notebooks/porting/preprocessing
          - file: notebooks/porting/training
          - file: notebooks/porting/trains-differently
          - file: notebooks/porting/batchnorm-momentum
          - file: notebooks/porting/translate-a-layer
          - file: notebooks/porting/export-to-onnx
  - caption: Manual
    chapters:
      - file: book/setup
      - file: book/reference
      - file: book/translator
      - file: book/support
      - file: book/compare
      - file: book/models
      - file: book/writing
      - file: book/code
      - file: book/benchmarks
