"""The architectures of the four papers, by name."""

CLASSIFIERS = {
    "DenseNet121": "densenet121.tv_in1k",
    "DenseNet169": "densenet169.tv_in1k",
    "DenseNet201": "densenet201.tv_in1k",
    "EfficientNetV2B0": "tf_efficientnetv2_b0.in1k",
    "EfficientNetV2B1": "tf_efficientnetv2_b1.in1k",
    "MobileNetV2": "mobilenetv2_100.ra_in1k",
    "ResNet50V2": "resnetv2_50.a1h_in1k",
    "ResNet101V2": "resnetv2_101.a1h_in1k",
    "ResNet152V2": "resnetv2_152",  # timm has no weights for it
    "VGG16": "vgg16.tv_in1k",
    "VGG19": "vgg19.tv_in1k",
    "ViT-B16": "vit_base_patch16_224.augreg_in21k_ft_in1k",
    "ViT-B32": "vit_base_patch32_224.augreg_in21k_ft_in1k",
    "ViT-L16": "vit_large_patch16_224.augreg_in21k_ft_in1k",
    "ViT-L32": "vit_large_patch32_224.orig_in21k",
}

# name -> decoder and encoder. A decoder in capitals is segmentation-models-pytorch's.
_VGG = "vgg16.tv_in1k"
PAVEMENTSCAPES = {
    "fcn-32s": ("fcn-32s", _VGG),
    "fcn-16s": ("fcn-16s", _VGG),
    "fcn-8s": ("fcn-8s", _VGG),
    "unet-vgg16": ("Unet", _VGG),
    "deeplabv3plus-vgg16": ("deeplabv3plus", _VGG),
    "self-attention": ("self-attention", _VGG),
    "criss-cross": ("criss-cross", _VGG),
    "double-attention": ("double-attention", _VGG),
    "segmentation-transformer": ("transformer", CLASSIFIERS["ViT-B32"]),
}
SEGMENTERS = {
    "unet-resnet34": ("Unet", "resnet34.a1_in1k"),
    "unet-resnet18": ("Unet", "resnet18.a1_in1k"),
    "unet": ("Unet", "vgg13_bn"),  # NCCD-PF's: double convolutions, trained from scratch
    "segformer": ("Segformer", "mit_b0"),
    **PAVEMENTSCAPES,
}
