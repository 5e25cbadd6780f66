# Model-written and model-labelled. Keywords and ranking were tuned until these passed, so they are
# not held out.
# Any one of a query's recipes must be in the first three results.
- kind: error
  query: |-
    Traceback (most recent call last):
      File "detect.py", line 47, in <module>
        inp = torch.from_numpy(frame[:, :, ::-1]).permute(2, 0, 1)
    ValueError: At least one stride in the given numpy array is negative, and tensors with negative strides are not currently supported. (You can probably work around this by making a copy of your array  with array.copy().)
  recipes: [tensor-conversion/numpy-to-tensor]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "house_prices.py", line 58, in <module>
        pred = net(X_train)
      File "venv/lib/python3.11/site-packages/torch/nn/modules/module.py", line 1736, in _wrapped_call_impl
        return self._call_impl(*args, **kwargs)
      File "venv/lib/python3.11/site-packages/torch/nn/modules/module.py", line 1747, in _call_impl
        return forward_call(*args, **kwargs)
      File "house_prices.py", line 24, in forward
        x = F.relu(self.hidden1(x))
      File "venv/lib/python3.11/site-packages/torch/nn/modules/linear.py", line 125, in forward
        return F.linear(input, self.weight, self.bias)
    RuntimeError: mat1 and mat2 must have the same dtype, but got Double and Float
  recipes: [tensor-conversion/double-and-float]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "tools/test.py", line 71, in <module>
        ckpt = torch.load(args.resume, map_location="cpu")
      File ".venv/lib/python3.12/site-packages/torch/serialization.py", line 1470, in load
        raise pickle.UnpicklingError(_get_wo_message(str(e))) from None
    _pickle.UnpicklingError: Weights only load failed. This file can still be loaded, to do so you have two options, do those steps only if you trust the source of the checkpoint.
        (1) In PyTorch 2.6, we changed the default value of the `weights_only` argument in `torch.load` from `False` to `True`. Re-running `torch.load` with `weights_only` set to `False` will likely succeed, but it can result in arbitrary code execution. Do it only if you got the file from a trusted source.
        (2) Alternatively, to load with `weights_only=True` please check the recommended steps in the following error message.
        WeightsUnpickler error: Unsupported global: GLOBAL numpy.core.multiarray.scalar was not an allowed global by default. Please use `torch.serialization.add_safe_globals([scalar])` or the `torch.serialization.safe_globals([scalar])` context manager to allowlist this global if you trust this class/function.

    Check the documentation of torch.load to learn more about types accepted by default with weights_only https://pytorch.org/docs/stable/generated/torch.load.html.
  recipes: [checkpointing/weights-only-load-failed]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "D:\flowers\finetune.py", line 41, in <module>
        model.load_state_dict(state, strict=False)
      File "D:\flowers\venv\lib\site-packages\torch\nn\modules\module.py", line 2041, in load_state_dict
        raise RuntimeError('Error(s) in loading state_dict for {}:\n\t{}'.format(
    RuntimeError: Error(s) in loading state_dict for ResNet:
        size mismatch for fc.weight: copying a param with shape torch.Size([1000, 2048]) from checkpoint, the shape in current model is torch.Size([17, 2048]).
        size mismatch for fc.bias: copying a param with shape torch.Size([1000]) from checkpoint, the shape in current model is torch.Size([17]).
  recipes: [checkpointing/changed-classifier-head]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "train.py", line 210, in <module>
        state = torch.load("output/last.pt")
      File "venv/lib/python3.10/site-packages/torch/serialization.py", line 1005, in load
        with _open_zipfile_reader(opened_file) as opened_zipfile:
      File "venv/lib/python3.10/site-packages/torch/serialization.py", line 457, in __init__
        super().__init__(torch._C.PyTorchFileReader(name_or_buffer))
    RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory
  recipes: [checkpointing/truncated-checkpoint]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "look_at_data.py", line 29, in <module>
        plt.imshow(images[0])
      File "venv/lib/python3.10/site-packages/matplotlib/pyplot.py", line 2695, in imshow
        __ret = gca().imshow(
      File "venv/lib/python3.10/site-packages/matplotlib/axes/_axes.py", line 5665, in imshow
        im.set_data(X)
      File "venv/lib/python3.10/site-packages/matplotlib/image.py", line 710, in set_data
        raise TypeError("Invalid shape {} for image data"
    TypeError: Invalid shape (3, 96, 96) for image data
  recipes: [images/show-a-batch]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "predict.py", line 64, in <module>
        mask = net(scan)
      File "venv/lib/python3.10/site-packages/torch/nn/modules/module.py", line 1501, in _call_impl
        return forward_call(*args, **kwargs)
      File "models/seg.py", line 77, in forward
        d3 = torch.cat([self.up3(d4), e3], dim=1)
    RuntimeError: Sizes of tensors must match except in dimension 1. Expected size 74 but got size 75 for tensor number 1 in the list.
  recipes: [transposed-conv/unet-odd-sizes]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "compile_model.py", line 4, in <module>
        from tvm import relay
    ImportError: cannot import name 'relay' from 'tvm' (venv/lib/python3.11/site-packages/tvm/__init__.py)
  recipes: [global-pooling/tvm-rewrite]
- kind: error
  query: 'loader.py:52: UserWarning: The given NumPy array is not writable, and PyTorch does not support non-writable tensors. This means writing to this tensor will result in undefined behavior. You may want to copy the array to protect its data or make it writable before converting it to a tensor.'
  recipes: [tensor-conversion/numpy-to-tensor]
- kind: error
  query: 'TypeError: Got unsupported ScalarType BFloat16'
  recipes: [tensor-conversion/tensor-to-numpy]
- kind: error
  query: 'agent.py:114: UserWarning: Creating a tensor from a list of numpy.ndarrays is extremely slow. Please consider converting the list to a single numpy.ndarray with numpy.array() before converting to a tensor. (Triggered internally at ../torch/csrc/utils/tensor_new.cpp:245.)'
  recipes: [tensor-conversion/list-to-tensor]
- kind: error
  query: 'RuntimeError: Expected object of scalar type Float but got scalar type Double for argument #2 ''mat1'' in call to _th_addmm'
  recipes: [tensor-conversion/double-and-float]
- kind: error
  query: 'RuntimeError: shape ''[-1, 400]'' is invalid for input of size 179776'
  recipes: [tensor-conversion/view-reshape-permute]
- kind: error
  query: 'RuntimeError: Only Tensors created explicitly by the user (graph leaves) support the deepcopy protocol at the moment'
  recipes: [modules/copy-or-share-a-layer]
- kind: error
  query: 'test.py:49: UserWarning: volatile was removed and now has no effect. Use `with torch.no_grad():` instead.'
  recipes: [tensor-conversion/variable-and-data]
- kind: error
  query: 'TypeError: For ''Tensor'', the type of ''input_data'' should be one of ''[''Tensor'', ''ndarray'', ''str_'', ''list'', ''tuple'', ''float'', ''int'', ''bool'', ''complex'']'', but got ''tensor([[0.3120, 0.8841]])'' with type ''Tensor''.'
  recipes: [tensor-conversion/pytorch-to-mindspore]
- kind: error
  query: 'AttributeError: Can''t get attribute ''DigitCNN'' on <module ''__main__'' from ''C:\\proj\\serve.py''>'
  recipes: [checkpointing/weights-or-whole-model]
- kind: error
  query: 'KeyError: "param ''initial_lr'' is not specified in param_groups[0] when resuming an optimizer"'
  recipes: [checkpointing/resume-training]
- kind: error
  query: 'size mismatch for classifier.1.weight: copying a param with shape torch.Size([38, 1280]) from checkpoint, the shape in current model is torch.Size([4, 1280]).'
  recipes: [checkpointing/changed-classifier-head]
- kind: error
  query: 'EOFError: Ran out of input'
  recipes: [checkpointing/truncated-checkpoint]
- kind: error
  query: 'UserWarning: The .grad attribute of a Tensor that is not a leaf Tensor is being accessed. Its .grad attribute won''t be populated during autograd.backward(). If you indeed want the .grad field to be populated for a non-leaf Tensor, use .retain_grad() on the non-leaf Tensor.'
  recipes: [hooks/intermediate-gradient]
- kind: error
  query: 'TypeError: save_features() takes 2 positional arguments but 3 were given'
  recipes: [hooks/collect-activations]
- kind: error
  query: 'RuntimeError: a view of a leaf Variable that requires grad is being used in an in-place operation.'
  recipes: [hooks/set-weights-by-hand]
- kind: error
  query: '[WARNING] ME(20714:140233,MainProcess) [mindspore/nn/cell.py:1942] ''register_forward_hook'' function is only supported in pynative mode, you can use context.set_context to set pynative mode.'
  recipes: [hooks/mindspore-hooks]
- kind: error
  query: 'TypeError: default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; found <class ''PIL.JpegImagePlugin.JpegImageFile''>'
  recipes: [images/pillow-to-tensor]
- kind: error
  query: 'ValueError: pic should be 2/3 dimensional. Got 4 dimensions.'
  recipes: [images/tensor-to-pillow]
- kind: error
  query: 'RuntimeError: multi-target not supported at /pytorch/aten/src/THCUNN/generic/ClassNLLCriterion.cu:15'
  recipes: [training/cross-entropy-targets]
- kind: error
  query: 'TypeError: For ''SparseSoftmaxCrossEntropyWithLogits'', the ''labels'' should be Int32, but got Int64'
  recipes: [training/mindspore-cross-entropy]
- kind: error
  query: 'RuntimeError: Given input size: (512x1x1). Calculated output size: (512x0x0). Output size is too small'
  recipes: [pool-unpool/output-size-and-ceil-mode]
- kind: error
  query: 'TypeError: MaxUnpool2d.forward() missing 1 required positional argument: ''indices'''
  recipes: [pool-unpool/max-unpool]
- kind: error
  query: 'ValueError: padding=''same'' is not supported for strided convolutions'
  recipes: [transposed-conv/conv-same-padding]
- kind: error
  query: 'UserWarning: Using a target size (torch.Size([128, 1, 28, 28])) that is different to the input size (torch.Size([128, 1, 25, 25])). This will likely lead to incorrect results due to broadcasting. Please ensure they have the same size.'
  recipes: [transposed-conv/encoder-decoder, transposed-conv/output-padding]
- kind: error
  query: 'RuntimeError: Argument #4: Padding size should be less than the corresponding input dimension, but got: padding (7, 7) at dimension 3 of input [1, 64, 5, 5]'
  recipes: [padding/modes-and-negative-padding]
- kind: error
  query: 'RuntimeError: Given output_size=(100, 100), kernel_size=(16, 16), dilation=(1, 1), padding=(0, 0), stride=(8, 8), expected size of input''s dimension 2 to match the calculated number of sliding blocks 11 * 11 = 121, but got input.size(2)=144.'
  recipes: [unfold/convolution-and-fold]
- kind: error
  query: 'AssertionError: Not equal to tolerance rtol=1e-07, atol=0 Mismatched elements: 211 / 768 (27.5%) Max absolute difference: 1.1920929e-07 Max relative difference: 4.3318e-06'
  recipes: [global-pooling/compare-floats]
- kind: api
  query: torch.from_numpy
  recipes: [tensor-conversion/numpy-to-tensor]
- kind: api
  query: unsqueeze(0)
  recipes: [tensor-conversion/squeeze-unsqueeze]
- kind: api
  query: torch.serialization.add_safe_globals
  recipes: [checkpointing/weights-only-load-failed]
- kind: api
  query: consume_prefix_in_state_dict_if_present
  recipes: [checkpointing/key-prefixes]
- kind: api
  query: retain_grad
  recipes: [hooks/intermediate-gradient]
- kind: api
  query: handle.remove()
  recipes: [hooks/remove-hooks]
- kind: api
  query: transforms.Resize(256)
  recipes: [images/resize-short-side]
- kind: api
  query: torchvision.utils.make_grid
  recipes: [images/show-a-batch]
- kind: api
  query: ceil_mode
  recipes: [pool-unpool/output-size-and-ceil-mode]
- kind: api
  query: F.pad(x, (0, 1, 2, 0))
  recipes: [padding/pad-order]
- kind: api
  query: tf.image.extract_patches
  recipes: [unfold/tensorflow-patch-order]
- kind: api
  query: self.gap = nn.AdaptiveAvgPool2d((1, 1))
  recipes: [global-pooling/global-average-pooling]
- kind: api
  query: relax.dpl rewrite_call
  recipes: [global-pooling/tvm-rewrite]
- kind: symptom
  query: batch dimension disappears when last batch has only one sample
  recipes: [tensor-conversion/squeeze-unsqueeze]
- kind: symptom
  query: pass torch tensor into a mindspore network
  recipes: [tensor-conversion/pytorch-to-mindspore]
- kind: symptom
  query: learning rate is wrong after restart from checkpoint
  recipes: [checkpointing/resume-training]
- kind: symptom
  query: job got killed while saving now pth file wont open
  recipes: [checkpointing/truncated-checkpoint]
- kind: symptom
  query: feature maps from conv layer have no negative values but i took them before relu
  recipes: [hooks/collect-activations]
- kind: symptom
  query: zero out one channel in the middle of network without editing forward
  recipes: [hooks/change-values-and-remove-hooks]
- kind: symptom
  query: generated image has weird neon dots in bright and dark areas after saving
  recipes: [images/tensor-to-pillow]
- kind: symptom
  query: model gives different prediction every time for the same input
  recipes: [training/eval-and-no-grad]
- kind: symptom
  query: which is better maxpool or avgpool
  recipes: [pool-unpool/max-or-average]
- kind: symptom
  query: how calculate size after deconvolution layer
  recipes: [transposed-conv/conv-output-size]
- kind: symptom
  query: grid pattern in my GAN images
  recipes: [transposed-conv/checkerboard-artefacts]
- kind: symptom
  query: padding was added left and right but i wanted top and bottom
  recipes: [padding/pad-order]
- kind: symptom
  query: np.pad and torch pad give different shape with the same numbers
  recipes: [padding/mindspore-keras-numpy]
- kind: symptom
  query: mindspore maxpool same gives other numbers than pytorch padding 1
  recipes: [cross-framework-pooling/same-is-not-padding-1]
- kind: symptom
  query: average pooling border values are smaller in pytorch than keras
  recipes: [cross-framework-pooling/average-divisor]
- kind: symptom
  query: how does adaptive pooling choose windows when size is not divisible
  recipes: [global-pooling/adaptive-bins]
- kind: symptom
  query: megengine how to do global avg pool
  recipes: [global-pooling/megengine-global-pooling]
- kind: symptom
  query: SE layer in megengine
  recipes: [global-pooling/megengine-channel-attention]
- kind: symptom
  query: what should i check when moving a model from pytorch to mindspore
  recipes: [porting/checklist]
- kind: symptom
  query: converted model output doesnt match, how to find which layer is the problem
  recipes: [porting/find-the-wrong-layer]
- kind: symptom
  query: functions with same name that behave differently in mindspore and torch
  recipes: [porting/same-name-other-meaning]
- kind: symptom
  query: ported model matches at inference but loss curve is different when i train it
  recipes: [porting/training]
- kind: symptom
  query: automatically convert a huggingface bert from pytorch to keras
  recipes: [porting/port-a-model]
- kind: chinese
  query: 有没有工具把pytorch模型一键转换成mindspore
  recipes: [porting/port-a-model]
- kind: symptom
  query: keras multiheadattention gives different output than pytorch
  recipes: [porting/transformer-by-hand]
- kind: symptom
  query: what is key_dim in keras attention compared to embed_dim
  recipes: [porting/transformer-by-hand]
- kind: symptom
  query: load keras lstm weights into pytorch
  recipes: [porting/keras-and-pytorch-weights]
- kind: symptom
  query: gru output different after copying weights from pytorch to tensorflow
  recipes: [porting/keras-and-pytorch-weights]
- kind: symptom
  query: same model trains better in keras than in pytorch
  recipes: [porting/trains-differently]
- kind: symptom
  query: rmsprop tensorflow vs pytorch difference
  recipes: [porting/trains-differently]
- kind: symptom
  query: onnx output does not match pytorch
  recipes: [porting/export-to-onnx]
- kind: symptom
  query: export onnx with dynamic batch size
  recipes: [porting/export-to-onnx]
- kind: chinese
  query: pytorch转onnx后输出不一致
  recipes: [porting/export-to-onnx]
- kind: chinese
  query: keras权重怎么转到pytorch
  recipes: [porting/keras-and-pytorch-weights]
- kind: chinese
  query: GPU上的tensor怎么转成numpy数组
  recipes: [tensor-conversion/tensor-to-numpy]
- kind: chinese
  query: 张量类型转换float64转float32
  recipes: [tensor-conversion/dtypes]
- kind: chinese
  query: 张量深拷贝clone和detach的区别
  recipes: [tensor-conversion/clone-and-detach]
- kind: chinese
  query: 保存整个模型还是只保存参数
  recipes: [checkpointing/weights-or-whole-model]
- kind: chinese
  query: 训练时怎么保存验证集上最好的模型
  recipes: [checkpointing/latest-and-best]
- kind: chinese
  query: 改了类别数之后怎么加载预训练权重
  recipes: [checkpointing/changed-classifier-head]
- kind: chinese
  query: 中间变量的grad是None怎么办
  recipes: [hooks/intermediate-gradient]
- kind: chinese
  query: 手动给nn.Linear的权重赋值
  recipes: [hooks/set-weights-by-hand]
- kind: chinese
  query: MindSpore静态图模式下钩子函数不生效
  recipes: [hooks/mindspore-hooks]
- kind: chinese
  query: 图片按短边等比例缩放
  recipes: [images/resize-short-side]
- kind: chinese
  query: model.eval()和torch.no_grad()的区别
  recipes: [training/eval-and-no-grad]
- kind: chinese
  query: 最大池化和平均池化的区别
  recipes: [pool-unpool/max-or-average]
- kind: chinese
  query: 转置卷积输出尺寸计算公式
  recipes: [transposed-conv/conv-output-size]
- kind: chinese
  query: unet跳跃连接拼接时尺寸差一个像素
  recipes: [transposed-conv/unet-odd-sizes]
- kind: chinese
  query: 镜像填充和复制填充
  recipes: [padding/modes-and-negative-padding]
- kind: chinese
  query: unfold滑动窗口取出来的到底是什么
  recipes: [unfold/what-unfold-extracts]
- kind: chinese
  query: MindSpore的MaxPool2d和PyTorch结果不一致
  recipes: [cross-framework-pooling/same-is-not-padding-1, cross-framework-pooling/match-any-size]
- kind: chinese
  query: 通道注意力机制怎么实现
  recipes: [global-pooling/channel-attention]
- kind: chinese
  query: TVM模式匹配替换算子
  recipes: [global-pooling/tvm-rewrite]
- kind: chinese
  query: 模型迁移后精度对不齐怎么逐层排查
  recipes: [porting/find-the-wrong-layer]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "C:\proj\train.py", line 132, in <module>
        plt.plot(train_losses, label="train")
      File "C:\proj\venv\Lib\site-packages\matplotlib\pyplot.py", line 3794, in plot
        return gca().plot(
      File "C:\proj\venv\Lib\site-packages\matplotlib\cbook.py", line 1345, in _check_1d
        return np.atleast_1d(x)
      File "C:\proj\venv\Lib\site-packages\torch\_tensor.py", line 1149, in __array__
        return self.numpy()
    TypeError: can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy the tensor to host memory first.
  recipes: [tensor-conversion/tensor-to-numpy]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "main.py", line 301, in <module>
        main()
      File "main.py", line 188, in validate
        prec1, prec5 = accuracy(output.data, target, topk=(1, 5))
      File "utils/metrics.py", line 19, in accuracy
        correct_k = correct[:k].view(-1).float().sum(0)
    RuntimeError: view size is not compatible with input tensor's size and stride (at least one dimension spans across two contiguous subspaces). Use .reshape(...) instead.
  recipes: [tensor-conversion/view-reshape-permute]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "demo.py", line 33, in <module>
        net.load_state_dict(torch.load("runs/exp4/epoch_60.pth"))
      File "env/lib/python3.8/site-packages/torch/nn/modules/module.py", line 1482, in load_state_dict
        raise RuntimeError('Error(s) in loading state_dict for {}:\n\t{}'.format(
    RuntimeError: Error(s) in loading state_dict for LaneNet:
        Missing key(s) in state_dict: "stem.0.weight", "stem.1.weight", "stem.1.bias", "stem.1.running_mean", "stem.1.running_var", "head.weight", "head.bias".
        Unexpected key(s) in state_dict: "module.stem.0.weight", "module.stem.1.weight", "module.stem.1.bias", "module.stem.1.running_mean", "module.stem.1.running_var", "module.stem.1.num_batches_tracked", "module.head.weight", "module.head.bias".
  recipes: [checkpointing/key-prefixes]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "app.py", line 15, in <module>
        weights = torch.load("models/sentiment.pt")
      File "venv/lib/python3.9/site-packages/torch/serialization.py", line 712, in load
        return _load(opened_zipfile, map_location, pickle_module, **pickle_load_args)
      File "venv/lib/python3.9/site-packages/torch/serialization.py", line 1046, in _load
        result = unpickler.load()
      File "venv/lib/python3.9/site-packages/torch/serialization.py", line 152, in _cuda_deserialize
        device = validate_cuda_device(location)
      File "venv/lib/python3.9/site-packages/torch/serialization.py", line 136, in validate_cuda_device
        raise RuntimeError('Attempting to deserialize object on a CUDA '
    RuntimeError: Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is False. If you are running on a CPU-only machine, please use torch.load with map_location=torch.device('cpu') to map your storages to the CPU.
  recipes: [checkpointing/gpu-checkpoint-on-cpu]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "C:\proj\make_icons.py", line 22, in <module>
        im.thumbnail((160, 160), Image.ANTIALIAS)
                                 ^^^^^^^^^^^^^^^
    AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'
  recipes: [images/square-thumbnail]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "C:\proj\train.py", line 88, in <module>
        loss = criterion(outputs, labels)
      File "C:\proj\venv\Lib\site-packages\torch\nn\modules\module.py", line 1527, in _call_impl
        return forward_call(*args, **kwargs)
      File "C:\proj\venv\Lib\site-packages\torch\nn\modules\loss.py", line 1179, in forward
        return F.cross_entropy(input, target, weight=self.weight,
      File "C:\proj\venv\Lib\site-packages\torch\nn\functional.py", line 3053, in cross_entropy
        return torch._C._nn.cross_entropy_loss(input, target, weight, _Reduction.get_enum(reduction), ignore_index, label_smoothing)
    IndexError: Target 43 is out of bounds.
  recipes: [training/cross-entropy-targets]
- kind: error
  query: |-
    Traceback (most recent call last):
      File "train_asr.py", line 95, in <module>
        for feats, labels in train_loader:
      File "venv/lib/python3.9/site-packages/torch/utils/data/dataloader.py", line 628, in __next__
        data = self._next_data()
      File "venv/lib/python3.9/site-packages/torch/utils/data/_utils/fetch.py", line 61, in fetch
        return self.collate_fn(data)
      File "venv/lib/python3.9/site-packages/torch/utils/data/_utils/collate.py", line 265, in default_collate
        return collate(batch, collate_fn_map=default_collate_fn_map)
      File "venv/lib/python3.9/site-packages/torch/utils/data/_utils/collate.py", line 163, in collate_tensor_fn
        return torch.stack(batch, 0, out=out)
    RuntimeError: stack expects each tensor to be equal size, but got [412, 80] at entry 0 and [367, 80] at entry 1
  recipes: [padding/pad-a-batch]
- kind: error
  query: 'TypeError: conv2d(): argument ''input'' (position 1) must be Tensor, not numpy.ndarray'
  recipes: [tensor-conversion/numpy-to-tensor]
- kind: error
  query: 'RuntimeError: Can''t call numpy() on Variable that requires grad. Use var.detach().numpy() instead.'
  recipes: [tensor-conversion/tensor-to-numpy]
- kind: error
  query: 'ValueError: only one element tensors can be converted to Python scalars'
  recipes: [tensor-conversion/list-to-tensor]
- kind: error
  query: 'ValueError: expected sequence of length 23 at dim 1 (got 31)'
  recipes: [tensor-conversion/list-to-tensor, padding/pad-a-batch]
- kind: error
  query: 'RuntimeError: Input type (torch.cuda.ByteTensor) and weight type (torch.cuda.FloatTensor) should be the same'
  recipes: [tensor-conversion/dtypes, images/pillow-to-tensor]
- kind: error
  query: 'RuntimeError: Expected 4-dimensional input for 4-dimensional weight [64, 3, 7, 7], but got 3-dimensional input of size [3, 256, 256] instead'
  recipes: [tensor-conversion/squeeze-unsqueeze]
- kind: error
  query: 'utils.py:37: UserWarning: To copy construct from a tensor, it is recommended to use sourceTensor.clone().detach() or sourceTensor.clone().detach().requires_grad_(True), rather than torch.tensor(sourceTensor).'
  recipes: [tensor-conversion/clone-and-detach]
- kind: error
  query: 'IndexError: invalid index of a 0-dim tensor. Use `tensor.item()` in Python or `tensor.item<T>()` in C++ to convert a 0-dim tensor to a number'
  recipes: [tensor-conversion/variable-and-data]
- kind: error
  query: 'AttributeError: ''collections.OrderedDict'' object has no attribute ''eval'''
  recipes: [checkpointing/weights-or-whole-model]
- kind: error
  query: 'WeightsUnpickler error: Unsupported global: GLOBAL models.birdnet.BirdNet was not an allowed global by default. Please use `torch.serialization.add_safe_globals([BirdNet])` or the `torch.serialization.safe_globals([BirdNet])` context manager to allowlist this global if you trust this class/function.'
  recipes: [checkpointing/weights-only-load-failed, checkpointing/weights-or-whole-model]
- kind: error
  query: 'RuntimeError: Error(s) in loading state_dict for GPT: Unexpected key(s) in state_dict: "_orig_mod.transformer.wte.weight", "_orig_mod.transformer.wpe.weight", "_orig_mod.lm_head.weight".'
  recipes: [checkpointing/key-prefixes]
- kind: error
  query: 'RuntimeError: Attempting to deserialize object on CUDA device 3 but torch.cuda.device_count() is 1. Please use torch.load with map_location to map your storages to an existing device.'
  recipes: [checkpointing/gpu-checkpoint-on-cpu]
- kind: error
  query: 'RuntimeError: unexpected EOF, expected 2847113 more bytes. The file might be corrupted.'
  recipes: [checkpointing/truncated-checkpoint]
- kind: error
  query: 'RuntimeError: cannot register a hook on a tensor that doesn''t require gradient'
  recipes: [hooks/intermediate-gradient, hooks/grad-cam]
- kind: error
  query: 'TypeError: cannot assign ''torch.FloatTensor'' as parameter ''weight'' (torch.nn.Parameter or None expected)'
  recipes: [hooks/set-weights-by-hand]
- kind: error
  query: 'RuntimeError: Output 0 of BackwardHookFunctionBackward is a view and is being modified inplace. This view was created inside a custom Function (or because an input was returned as-is) and the autograd logic to handle view+inplace would override the custom backward associated with the custom Function, leading to incorrect gradients. This behavior is forbidden. You can fix this by cloning the output of the custom Function.'
  recipes: [hooks/grad-cam, hooks/change-values-and-remove-hooks]
- kind: error
  query: 'RuntimeError: Given groups=1, weight of size [32, 3, 3, 3], expected input[1, 4, 300, 300] to have 3 channels, but got 4 channels instead'
  recipes: [images/pillow-to-tensor]
- kind: error
  query: 'TypeError: Cannot handle this data type: (1, 1, 3), <f4'
  recipes: [images/tensor-to-pillow]
- kind: error
  query: Clipping input data to the valid range for imshow with RGB data ([0..1] for floats or [0..255] for integers). Got range [-2.117904..2.64].
  recipes: [images/show-a-batch]
- kind: error
  query: 'RuntimeError: "nll_loss_forward_reduce_cuda_kernel_2d_index" not implemented for ''Int'''
  recipes: [training/cross-entropy-targets]
- kind: error
  query: 'ValueError: Expected more than 1 value per channel when training, got input size torch.Size([1, 256, 1, 1])'
  recipes: [training/eval-and-no-grad, training/freeze-batchnorm]
- kind: error
  query: 'RuntimeError: Found an invalid max index: 2254 (output volumes are of size 44x44'
  recipes: [pool-unpool/max-unpool]
- kind: error
  query: 'RuntimeError: Calculated padded input size per channel: (3 x 3). Kernel size: (4 x 4). Kernel size can''t be greater than actual input size'
  recipes: [transposed-conv/conv-output-size]
- kind: error
  query: 'RuntimeError: output padding must be smaller than either stride or dilation, but got output_padding_height: 1 output_padding_width: 1 stride_height: 1 stride_width: 1 dilation_height: 1 dilation_width: 1'
  recipes: [transposed-conv/output-padding]
- kind: error
  query: 'RuntimeError: Padding length must be divisible by 2'
  recipes: [padding/pad-order]
- kind: error
  query: 'RuntimeError: Unsupported op [ExtractImagePatches] on CPU, Please confirm whether the device target setting is correct, or refer to ''mindspore.ops'' at https://www.mindspore.cn to query the operator support list.'
  recipes: [unfold/mindspore-unfold]
- kind: error
  query: 'ValueError: Failed to read the checkpoint file pretrained/mobilenet_v2.pth. May not have permission to read it, please check the correct of the file.'
  recipes: [porting/weights-through-safetensors]
- kind: api
  query: x = x.permute(0, 2, 1).contiguous()
  recipes: [tensor-conversion/view-reshape-permute]
- kind: api
  query: from torch.autograd import Variable
  recipes: [tensor-conversion/variable-and-data]
- kind: api
  query: optimizer.load_state_dict(ckpt['optimizer'])
  recipes: [checkpointing/resume-training]
- kind: api
  query: ms.save_checkpoint(net, "lenet.ckpt")
  recipes: [checkpointing/mindspore-save-and-resume]
- kind: api
  query: model.layer3.register_forward_hook(get_activation('layer3'))
  recipes: [hooks/collect-activations]
- kind: api
  query: ToPILImage
  recipes: [images/tensor-to-pillow]
- kind: api
  query: ImageOps.fit
  recipes: [images/square-thumbnail]
- kind: api
  query: nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction='mean')
  recipes: [training/mindspore-cross-entropy]
- kind: api
  query: mindspore.nn.Conv2dTranspose
  recipes: [transposed-conv/mindspore-and-keras]
- kind: api
  query: torch.nn.Unfold
  recipes: [unfold/what-unfold-extracts]
- kind: api
  query: count_include_pad
  recipes: [cross-framework-pooling/average-divisor]
- kind: api
  query: megengine.functional.max_pool2d
  recipes: [cross-framework-pooling/megengine-pooling]
- kind: symptom
  query: i change the numpy array and my tensor also changed why
  recipes: [tensor-conversion/numpy-to-tensor, tensor-conversion/tensor-to-numpy]
- kind: symptom
  query: how to copy a tensor so the original doesnt get modified
  recipes: [tensor-conversion/clone-and-detach]
- kind: symptom
  query: loss jumps up after i continue training from saved model
  recipes: [checkpointing/resume-training]
- kind: symptom
  query: my saved best model gives same accuracy as last epoch not the best one
  recipes: [checkpointing/latest-and-best]
- kind: symptom
  query: mindspore continue training from ckpt with optimizer and epoch number
  recipes: [checkpointing/mindspore-save-and-resume]
- kind: symptom
  query: hook runs many times after rerunning the notebook cell
  recipes: [hooks/remove-hooks]
- kind: symptom
  query: heatmap of where my cnn is looking in the picture
  recipes: [hooks/grad-cam]
- kind: symptom
  query: resized to 224 but the picture is not square
  recipes: [images/resize-short-side]
- kind: symptom
  query: froze the backbone but its output still changes during training
  recipes: [training/freeze-batchnorm]
- kind: symptom
  query: pooling throws away last row and column
  recipes: [pool-unpool/output-size-and-ceil-mode]
- kind: symptom
  query: autoencoder output is not same size like input
  recipes: [transposed-conv/encoder-decoder]
- kind: symptom
  query: copied keras Conv2DTranspose weights to pytorch, shape ok but values wrong
  recipes: [transposed-conv/mindspore-and-keras]
- kind: symptom
  query: put images with different sizes in one batch without resizing
  recipes: [padding/pad-a-batch]
- kind: symptom
  query: putting patches back together makes overlapping parts too bright
  recipes: [unfold/convolution-and-fold]
- kind: symptom
  query: tensorflow style SAME max pooling in pytorch for any input size
  recipes: [cross-framework-pooling/match-any-size]
- kind: symptom
  query: mindspore MaxPool2d(2) doesnt halve the feature map
  recipes: [cross-framework-pooling/defaults-layout-nan]
- kind: symptom
  query: two tensors print exactly the same but == says False
  recipes: [global-pooling/compare-floats]
- kind: symptom
  query: how to write squeeze and excitation block
  recipes: [global-pooling/channel-attention]
- kind: symptom
  query: megengine ram keeps going up each iteration until killed
  recipes: [global-pooling/megengine-memory-growth]
- kind: symptom
  query: run pretrained timm resnet in mindspore and get same logits
  recipes: [porting/resnet18]
- kind: symptom
  query: convert my segmentation u-net from torch to mindspore
  recipes: [porting/unet]
- kind: symptom
  query: same weights same jpg but mindspore transforms give different input than torchvision
  recipes: [porting/preprocessing]
- kind: symptom
  query: what is the mindspore equivalent of this pytorch layer and its arguments
  recipes: [porting/translate-a-layer]
- kind: chinese
  query: list转tensor
  recipes: [tensor-conversion/list-to-tensor]
- kind: chinese
  query: view和reshape和permute有什么区别
  recipes: [tensor-conversion/view-reshape-permute]
- kind: chinese
  query: torch的Tensor如何转为昇思的Tensor
  recipes: [tensor-conversion/pytorch-to-mindspore]
- kind: chinese
  query: 断点续训
  recipes: [checkpointing/resume-training]
- kind: chinese
  query: 多卡训练的权重单卡加载多了module前缀
  recipes: [checkpointing/key-prefixes]
- kind: chinese
  query: mindspore保存和加载ckpt继续训练
  recipes: [checkpointing/mindspore-save-and-resume]
- kind: chinese
  query: 用hook提取中间层特征图
  recipes: [hooks/collect-activations]
- kind: chinese
  query: 类激活热力图可视化
  recipes: [hooks/grad-cam]
- kind: chinese
  query: PIL读取的图片转成张量送入网络
  recipes: [images/pillow-to-tensor]
- kind: chinese
  query: 交叉熵损失的标签需要one-hot吗
  recipes: [training/cross-entropy-targets]
- kind: chinese
  query: 微调时如何冻结BN层
  recipes: [training/freeze-batchnorm]
- kind: chinese
  query: 反池化
  recipes: [pool-unpool/max-unpool]
- kind: chinese
  query: ConvTranspose2d的output_padding是什么意思
  recipes: [transposed-conv/output-padding]
- kind: chinese
  query: 反卷积棋盘效应
  recipes: [transposed-conv/checkerboard-artefacts]
- kind: chinese
  query: mindspore的nn.Pad和F.pad参数顺序不一样
  recipes: [padding/mindspore-keras-numpy]
- kind: chinese
  query: mindspore的nn.Unfold在CPU上不能用
  recipes: [unfold/mindspore-unfold]
- kind: chinese
  query: 全局平均池化
  recipes: [global-pooling/global-average-pooling]
- kind: chinese
  query: MegEngine每次前向内存一直涨
  recipes: [global-pooling/megengine-memory-growth]
- kind: chinese
  query: pth权重转mindspore的ckpt
  recipes: [porting/weights-through-safetensors]
- kind: chinese
  query: 迁移到mindspore后BatchNorm的momentum应该设多少
  recipes: [porting/batchnorm-momentum]
- kind: error
  query: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (8x512 and 256x10)'
  recipes: [modules/linear-after-conv]
- kind: error
  query: 'RuntimeError: Trying to backward through the graph a second time (or directly access saved tensors after they have already been freed).'
  recipes: [autograd/backward-twice]
- kind: error
  query: 'RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation: [torch.cuda.FloatTensor [64, 128]], which is output 0 of ReluBackward0, is at version 2; expected version 1 instead.'
  recipes: [autograd/in-place-operations]
- kind: error
  query: 'RuntimeError: element 0 of tensors does not require grad and does not have a grad_fn'
  recipes: [autograd/gradient-is-none]
- kind: error
  query: 'RuntimeError: The size of tensor a (197) must match the size of tensor b (50) at non-singleton dimension 2'
  recipes: [tensor-ops/broadcasting]
- kind: error
  query: 'RuntimeError: Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu! (when checking argument for argument index in method wrapper_CUDA__index_select)'
  recipes: [devices/tensors-on-two-devices]
- kind: error
  query: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 392.00 MiB. GPU 0 has a total capacity of 7.79 GiB of which 120.81 MiB is free. Including non-PyTorch memory, this process has 7.1 GiB memory in use.'
  recipes: [devices/out-of-memory]
- kind: error
  query: 'RuntimeError: CUDA error: device-side assert triggered'
  recipes: [devices/device-side-assert]
- kind: error
  query: 'IndexError: index out of range in self'
  recipes: [sequences/embedding]
- kind: error
  query: 'RuntimeError: Boolean value of Tensor with more than one value is ambiguous'
  recipes: [tensor-ops/tensor-in-if]
- kind: error
  query: 'ValueError: optimizer got an empty parameter list'
  recipes: [modules/parameters-and-buffers]
- kind: error
  query: 'RuntimeError: DataLoader worker (pid(s) 18244, 9920) exited unexpectedly'
  recipes: [data/dataloader-workers]
- kind: error
  query: 'RuntimeError: Expected hidden[0] size (2, 17, 256), got [2, 64, 256]'
  recipes: [sequences/lstm-and-gru]
- kind: error
  query: 'AssertionError: embed_dim must be divisible by num_heads'
  recipes: [sequences/attention-shapes]
- kind: error
  query: 'AssertionError: Torch not compiled with CUDA enabled'
  recipes: [devices/is-the-gpu-used]
- kind: api
  query: torch.gather
  recipes: [tensor-ops/gather-and-scatter]
- kind: api
  query: WeightedRandomSampler
  recipes: [data/unbalanced-classes]
- kind: api
  query: src_key_padding_mask
  recipes: [sequences/attention-masks]
- kind: api
  query: clip_grad_norm_
  recipes: [training/clip-gradients]
- kind: api
  query: torch.autocast GradScaler
  recipes: [devices/mixed-precision]
- kind: api
  query: register_buffer
  recipes: [modules/parameters-and-buffers]
- kind: symptom
  query: my loss stays the same every epoch
  recipes: [training/loss-not-decreasing]
- kind: symptom
  query: loss becomes nan after some iterations
  recipes: [training/nan-loss]
- kind: symptom
  query: how many parameters does my model have
  recipes: [modules/count-parameters]
- kind: symptom
  query: difference between cat and stack
  recipes: [tensor-ops/cat-and-stack]
- kind: symptom
  query: split dataset into train and val with different transforms
  recipes: [data/train-validation-split]
- kind: symptom
  query: get derivative of network output with respect to x
  recipes: [autograd/input-gradients]
- kind: symptom
  query: swap all relu for gelu in a pretrained network
  recipes: [modules/replace-a-layer]
- kind: symptom
  query: xavier init for all conv layers
  recipes: [modules/initialize-weights]
- kind: symptom
  query: simulate bigger batch size on small gpu
  recipes: [training/gradient-accumulation]
- kind: symptom
  query: set seed but results still different each run
  recipes: [training/reproducibility]
- kind: symptom
  query: softmax dim 0 or 1
  recipes: [tensor-ops/which-dim]
- kind: symptom
  query: calculate normalization values for my own images
  recipes: [data/mean-and-std]
- kind: symptom
  query: write my own backward pass
  recipes: [autograd/custom-function]
- kind: symptom
  query: measure inference time correctly
  recipes: [devices/time-and-profile]
- kind: symptom
  query: bmm vs matmul vs einsum
  recipes: [tensor-ops/matrix-products]
- kind: chinese
  query: 显存不够怎么办
  recipes: [devices/out-of-memory]
- kind: chinese
  query: 如何自定义数据集
  recipes: [data/dataset-and-dataloader]
- kind: chinese
  query: 学习率预热和余弦退火
  recipes: [training/learning-rate-schedules]
- kind: chinese
  query: expand和repeat的区别
  recipes: [tensor-ops/expand-and-repeat]
- kind: symptom
  query: layernorm or batchnorm what is the difference
  recipes: [modules/normalization-layers]
- kind: error
  query: 'ValueError: Expected more than 1 value per channel when training, got input size torch.Size([1, 512])'
  recipes: [modules/normalization-layers, training/eval-and-no-grad, images/predict-one-image]
- kind: symptom
  query: inference on one photo gives wrong class
  recipes: [images/predict-one-image]
- kind: symptom
  query: what to pass as normalized_shape
  recipes: [modules/normalization-layers]
- kind: symptom
  query: transfer learning with resnet on my own dataset
  recipes: [training/fine-tune]
- kind: symptom
  query: finetune pretrained model new number of classes
  recipes: [training/fine-tune, checkpointing/changed-classifier-head]
- kind: error
  query: 'RuntimeError: running_mean should contain 32 elements not 64'
  recipes: [modules/normalization-layers]
- kind: symptom
  query: run my trained cnn on a single jpg and get the class name
  recipes: [images/predict-one-image]
- kind: symptom
  query: classify a new picture with my saved model
  recipes: [images/predict-one-image]
- kind: symptom
  query: groupnorm num_groups for small batches
  recipes: [modules/normalization-layers]
