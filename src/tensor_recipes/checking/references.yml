# Where each API's official reference is. An API that is not listed gets no link, so look its page
# up before you add it. Under a pattern stand modules or classes, each with the names that it holds.
# {api} is the whole dotted name and {name} its last part. Of two classes with the same method, a
# bare keyword means the first.
torch:
  site: https://docs.pytorch.org/docs/2.13/
  pages:
    generated/{api}.html:
      torch: >-
        allclose amax any all argmax argsort as_tensor as_strided bincount bmm broadcast_shapes
        broadcast_tensors broadcast_to cat chunk clamp compile dot einsum enable_grad equal flatten
        flip from_numpy gather Generator get_rng_state index_select is_nonzero isclose isfinite isin
        isnan load logical_and logsumexp manual_seed masked_select matmul max mean min mm movedim
        multinomial nan_to_num no_grad nonzero permute randint randperm repeat_interleave reshape
        roll save set_default_device set_default_dtype set_num_threads set_rng_state sigmoid softmax
        sort split squeeze stack std sum take_along_dim tensor tensordot tile topk transpose tril
        triu unbind unique unsqueeze use_deterministic_algorithms var var_mean where
      torch.Tensor: >-
        all any argmax backward bfloat16 clamp clone contiguous copy_ cpu cuda data_ptr detach
        double element_size expand expand_as flatten flip float gather grad half index_add_
        index_put_ index_select is_contiguous is_leaf item long masked_fill max mean numel numpy
        permute pin_memory register_hook repeat repeat_interleave requires_grad requires_grad_
        reshape retain_grad scatter scatter_ scatter_add scatter_add_ scatter_reduce softmax split
        squeeze stride sum to tolist topk transpose unbind unflatten unfold unsqueeze view
      torch.accelerator: current_accelerator
      torch.autograd: backward grad
      torch.autograd.functional: hessian jacobian
      torch.autograd.function: once_differentiable
      torch.autograd.function.FunctionCtx: mark_dirty save_for_backward
      torch.cuda: device_count get_device_name is_available is_bf16_supported synchronize Event
      torch.func: functional_call grad hessian jacrev vmap
      torch.linalg: vector_norm
      torch.nn: >-
        AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveMaxPool2d AvgPool1d AvgPool2d BatchNorm1d
        BatchNorm2d BCELoss BCEWithLogitsLoss CircularPad2d ConstantPad1d ConstantPad2d
        ConstantPad3d Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d
        CrossEntropyLoss DataParallel Dropout Embedding EmbeddingBag Fold GELU GroupNorm GRU
        HuberLoss Identity KLDivLoss L1Loss LayerNorm LazyLinear LeakyReLU Linear LogSoftmax LSTM
        MaxPool1d MaxPool2d MaxUnpool1d MaxUnpool2d Module ModuleDict ModuleList MSELoss
        MultiheadAttention NLLLoss ParameterList PixelShuffle ReflectionPad2d ReLU ReplicationPad2d
        RNN Sequential SmoothL1Loss Softmax Transformer TransformerEncoder TransformerEncoderLayer
        Unfold Upsample ZeroPad2d
      torch.nn.functional: >-
        adaptive_avg_pool2d adaptive_max_pool2d avg_pool2d binary_cross_entropy
        binary_cross_entropy_with_logits conv1d conv2d conv_transpose2d cross_entropy dropout
        embedding fold interpolate kl_div l1_loss log_softmax max_pool1d max_pool2d max_unpool2d
        mse_loss nll_loss normalize one_hot pad pixel_shuffle scaled_dot_product_attention softmax
        unfold
      torch.nn.attention: sdpa_kernel
      torch.nn.parallel: DistributedDataParallel
      torch.nn.utils: clip_grad_norm_ clip_grad_value_ get_total_norm
      torch.nn.utils.rnn: pack_padded_sequence pad_packed_sequence pad_sequence
      torch.optim: Adam AdamW RMSprop SGD
      torch.optim.Optimizer: add_param_group step zero_grad
      torch.optim.lr_scheduler: >-
        CosineAnnealingLR CosineAnnealingWarmRestarts ExponentialLR LambdaLR LinearLR MultiStepLR
        OneCycleLR ReduceLROnPlateau SequentialLR StepLR
      torch.optim.swa_utils: AveragedModel
    generated/torch.nn.Module.html#{api}:
      torch.nn.Module: >-
        apply buffers children eval get_submodule load_state_dict modules named_buffers
        named_children named_modules named_parameters parameters register_buffer
        register_forward_hook register_forward_pre_hook register_full_backward_hook
        register_full_backward_pre_hook requires_grad_ set_submodule state_dict to train
    generated/torch.nn.parameter.{name}.html: {torch.nn: Buffer Parameter}
    generated/torch.nn.modules.flatten.{name}.html: {torch.nn: Flatten Unflatten}
    generated/torch.autograd.grad_mode.{name}.html: {torch: inference_mode set_grad_enabled}
    generated/torch.autograd.gradcheck.{name}.html: {torch.autograd: gradcheck}
    generated/torch.cuda.memory.{name}.html:
      torch.cuda: empty_cache max_memory_allocated memory_allocated memory_reserved memory_summary
    amp.html: {torch.amp: GradScaler}
    amp.html#{api}: {torch: autocast}
    autograd.html#{api}:
      torch.autograd: detect_anomaly Function set_detect_anomaly
      torch.autograd.graph: saved_tensors_hooks
    benchmark_utils.html#{api}: {torch.utils.benchmark: Timer}
    checkpoint.html#{api}: {torch.utils.checkpoint: checkpoint}
    data.html#{api}:
      torch.utils.data: >-
        ConcatDataset DataLoader Dataset default_collate get_worker_info IterableDataset
        random_split Subset TensorDataset WeightedRandomSampler
    nn.init.html#{api}:
      torch.nn.init: >-
        calculate_gain constant_ kaiming_normal_ kaiming_uniform_ normal_ trunc_normal_
        xavier_normal_ xavier_uniform_ zeros_
    notes/serialization.html#{api}: {torch.serialization: add_safe_globals safe_globals}
    onnx_export.html: {torch.onnx: export}
    profiler.html: {torch.profiler: profile}
    tensor_attributes.html#{api}: {torch: device dtype}
    testing.html#{api}: {torch.testing: assert_close}

mindspore:
  site: https://www.mindspore.cn/docs/en/stable/api_python/
  pages:
    mindspore/{api}.html:
      mindspore: >-
        grad jit load_checkpoint load_param_into_net Parameter save_checkpoint set_seed Tensor
        value_and_grad
    mindspore/Tensor/{api}.html: {mindspore.Tensor: asnumpy}
    nn/{api}.html:
      mindspore.nn: >-
        Adam AdamWeightDecay AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveMaxPool2d AvgPool2d
        BatchNorm2d Cell Conv1dTranspose Conv2d Conv2dTranspose Conv3dTranspose CrossEntropyLoss
        Dense Dropout GELU LayerNorm LeakyReLU MaxPool2d Momentum Pad SGD Softmax
        SoftmaxCrossEntropyWithLogits Unfold
    nn/mindspore.nn.Cell.html#{api}:
      mindspore.nn.Cell: >-
        register_backward_hook register_forward_hook register_forward_pre_hook set_train
    ops/{api}.html: {mindspore.ops: cross_entropy fold interpolate max_pool2d pad}
    mint/{api}.html: {mindspore.mint.nn.functional: max_pool2d}
    dataset/{api}.html: {mindspore.dataset: GeneratorDataset}
    dataset_vision/{api}.html: {mindspore.dataset.vision: Normalize Resize}

keras:
  site: https://keras.io/api/layers/
  pages:
    attention_layers/multi_head_attention/: {keras.layers: MultiHeadAttention}
    convolution_layers/convolution2d/: {keras.layers: Conv2D}
    convolution_layers/convolution2d_transpose/: {keras.layers: Conv2DTranspose}
    core_layers/dense/: {keras.layers: Dense}
    merging_layers/add/: {keras.layers: Add}
    normalization_layers/batch_normalization/: {keras.layers: BatchNormalization}
    pooling_layers/average_pooling2d/: {keras.layers: AveragePooling2D}
    pooling_layers/global_average_pooling2d/: {keras.layers: GlobalAveragePooling2D}
    pooling_layers/max_pooling2d/: {keras.layers: MaxPooling2D}
    reshaping_layers/cropping2d/: {keras.layers: Cropping2D}
    reshaping_layers/zero_padding2d/: {keras.layers: ZeroPadding2D}

tensorflow:
  site: https://www.tensorflow.org/api_docs/python/tf/
  pages:
    "{name}": {tensorflow: pad}
    image/{name}: {tensorflow.image: extract_patches}
    nn/{name}: {tensorflow.nn: avg_pool2d max_pool2d}

megengine:
  site: https://megengine.org.cn/doc/stable/zh/reference/api/
  pages:
    "{api}.html":
      megengine.autodiff: GradManager
      megengine.module: >-
        AdaptiveAvgPool2d AdaptiveMaxPool2d AvgPool2d Conv2d ConvTranspose2d ConvTranspose3d
        MaxPool2d Module

tvm:
  site: https://tvm.apache.org/docs/reference/api/python/relax/
  pages:
    dpl.html: {tvm.relax.dpl: is_op rewrite_call}
    frontend.html#{api}: {tvm.relax.frontend.torch: from_exported_program}

numpy:
  site: https://numpy.org/doc/stable/reference/generated/
  pages:
    "{api}.html":
      numpy: allclose asarray ascontiguousarray pad stack
      numpy.testing: assert_allclose

PIL:
  site: https://pillow.readthedocs.io/en/stable/reference/
  pages:
    Image.html#{api}:
      PIL.Image: fromarray open
      PIL.Image.Image: convert crop paste resize save thumbnail
    ImageOps.html#{api}: {PIL.ImageOps: contain cover exif_transpose fit pad}

matplotlib:
  site: https://matplotlib.org/stable/api/_as_gen/
  pages:
    "{api}.html": {matplotlib.pyplot: imshow}

safetensors:
  site: https://huggingface.co/docs/safetensors/api/
  pages:
    numpy#{api}: {safetensors.numpy: load_file save_file}
    torch#{api}: {safetensors.torch: load_file save_file}
