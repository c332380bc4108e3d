"""Classifiers of timm, torchvision and transformers, by name, folder or as a module."""

import copy
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.models.heads import is_multi_label
from fastanchors_core.models.hub import (
    detach_from_files,
    local_copy_first,
    model_version,
    require_version,
)
from fastanchors_core.models.image.network import (
    IMAGENET_CLASSES,
    IMAGENET_MEAN,
    IMAGENET_STD,
    Network,
    cropping_steps,
)
from fastanchors_core.models.image.yolo import is_yolo, load_yolo
from fastanchors_core.support.extras import require_extra

_TORCHVISION = "torchvision:"
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_OTHER_WEIGHTS = (".pth", ".onnx", ".safetensors", ".bin", ".ckpt", ".h5")

Transform = Callable[[Image.Image], Any]


def load_network(name: str) -> Network:
    """By a hub name, a folder, "torchvision:NAME" or a YOLO file. No code in them is run."""
    require_extra("image", f"The model {name}")
    if name.startswith(_TORCHVISION):
        return _from_torchvision(name.removeprefix(_TORCHVISION))
    if is_yolo(name):
        return load_yolo(name)
    if Path(name).is_file() or name.lower().endswith(_OTHER_WEIGHTS):
        raise FastAnchorsError(
            f"{name} is no model that can be opened. Give a hub name, a model's folder or a YOLO "
            ".pt file, or load the network in Python and give that."
        )

    def attempt(local_files_only: bool) -> Network:
        config = _fetch(name, _CONFIG, local_files_only)
        keys = json.loads(config.read_text("utf-8"))
        is_timm = "architecture" in keys and "model_type" not in keys  # or transformers wrapped it
        version = model_version(name)
        network = (_from_timm if is_timm else _from_transformers)(name, local_files_only)
        if Path(name).is_dir():  # a trainer may be saving just now
            require_version(name, network.version, version)
        return network

    return local_copy_first(name, "an image classifier", attempt)


def from_module(module: Any, transform: Transform | None) -> Network:
    """A copy, so that the user's own keeps its mode and device."""
    require_extra("image", f"The model {type(module).__name__}")
    import torch

    if not isinstance(module, torch.nn.Module) or type(module).__module__.startswith(
        ("ultralytics", "transformers")
    ):
        raise FastAnchorsError(
            f"The model is {brief(module)}, but must be a name, a path, or a torch module from "
            "pictures to class scores. Give a YOLO or transformers model by its name or path."
        )
    own = copy.deepcopy(module)
    name = type(module).__name__
    if transform is not None:
        try:
            crop, mean, std = _split_transform(f"The transform of {name}", transform)
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise FastAnchorsError(
                f"transform must make a tensor (3, height, width) of a Pillow image ({error})."
            ) from error
        return Network(own, crop, mean, std, None, None)
    if hasattr(own, "pretrained_cfg"):
        return _timm_network(own, None)
    widths = [layer.out_features for layer in own.modules() if isinstance(layer, torch.nn.Linear)]
    if not type(own).__module__.startswith("torchvision") or widths[-1:] != [IMAGENET_CLASSES]:
        raise FastAnchorsError(
            f"{name} does not say how its pictures are scaled and normalised. Give the steps that "
            "it is tested with, as in ImageClassifier(network, transform=Compose([Resize(256), "
            "CenterCrop(224), ToTensor(), Normalize(mean, std)]))."
        )
    from torchvision.transforms import CenterCrop, Compose, Resize

    crop = Compose([Resize(256), CenterCrop(224)])
    return Network(own, crop, IMAGENET_MEAN, IMAGENET_STD, None, None)


def _fetch(name: str, file: str, local_files_only: bool) -> Path:
    from huggingface_hub import hf_hub_download

    if Path(name).is_dir():
        return Path(name, file)
    return Path(hf_hub_download(name, file, local_files_only=local_files_only))


def _from_timm(name: str, local_files_only: bool) -> Network:
    import timm

    folder = _fetch(name, _WEIGHTS, local_files_only).parent
    if not (folder / _WEIGHTS).is_file():  # timm would fall back on a pickle
        raise ValueError(f"it has no {_WEIGHTS}")
    module = timm.create_model(f"local-dir:{folder}", pretrained=True)
    return _timm_network(module, model_version(name))


def _timm_network(module: Any, version: str | None) -> Network:
    import timm.data

    data: Any = timm.data
    config = data.resolve_model_data_config(module)
    crop = cropping_steps(data.create_transform(**config))
    labels = module.pretrained_cfg.get("label_names")
    return Network(module, crop, config["mean"], config["std"], labels, version)


def _from_torchvision(name: str) -> Network:
    import torchvision
    from torchvision.transforms import CenterCrop, Compose, Resize

    if name not in torchvision.models.list_models(torchvision.models):
        raise FastAnchorsError(f"torchvision has no classifier {name!r}. Try resnet18.")
    weights = torchvision.models.get_model_weights(name).DEFAULT
    try:
        with redirect_stdout(sys.stderr):  # it announces a download where our JSON goes
            module = torchvision.models.get_model(name, weights=weights)
    except (OSError, RuntimeError) as error:
        raise FastAnchorsError(
            f"The weights of {name} could not be fetched from {weights.url} ({error}). Check your "
            "network, or load the module yourself and give that."
        ) from error
    steps = weights.transforms()
    crop = Compose([Resize(steps.resize_size, steps.interpolation), CenterCrop(steps.crop_size)])
    labels = weights.meta["categories"]
    return Network(module, crop, steps.mean, steps.std, labels, f"{_TORCHVISION}{weights}")


def _from_transformers(name: str, local_files_only: bool) -> Network:
    import torch
    import transformers

    library: Any = transformers
    shared = {"trust_remote_code": False, "local_files_only": local_files_only}
    module, report = library.AutoModelForImageClassification.from_pretrained(
        name, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **shared
    )
    if report["missing_keys"]:
        raise FastAnchorsError(f"{name} is no trained image classifier: it has no class layer.")
    detach_from_files(name, module)
    processor = library.AutoImageProcessor.from_pretrained(name, **shared)
    config = module.config
    multi_label = is_multi_label(name, config)
    labels = [config.id2label[number] for number in range(config.num_labels)]
    if len(labels) == IMAGENET_CLASSES and labels[0] == "tench, Tinca tinca":
        labels = [label.partition(",")[0] for label in labels]  # ImageNet lists synonyms
    crop, mean, std = _split_transform(
        name, lambda image: processor(image, return_tensors="pt")["pixel_values"][0]
    )
    version = model_version(name)
    return Network(module, crop, mean, std, labels, version, attrgetter("logits"), multi_label)


def _split_transform(name: str, transform: Transform) -> tuple[Transform, Any, Any]:
    """Its cropping, and the mean and deviation that it applies. Those are read off its output."""

    def values(image: Image.Image) -> Any:
        return np.asarray(transform(image).permute(1, 2, 0))

    def centre(colour: tuple[int, int, int]) -> Any:
        output = values(Image.new("RGB", (256, 256), colour))
        return output[len(output) // 2, output.shape[1] // 2]

    black, white = centre((0, 0, 0)), centre((255, 255, 255))
    std = 1 / (white - black)
    mean = -black * std
    if not np.allclose(centre((255, 51, 0)) * std + mean, (1, 0.2, 0), atol=0.01):
        raise FastAnchorsError(
            f"{name} reorders or mixes the colours of its input. Wrap it in a function from "
            "pictures to class scores instead."
        )

    def crop(image: Image.Image) -> Any:
        return np.rint((values(image) * std + mean) * 255).clip(0, 255).astype(np.uint8)

    return crop, mean.tolist(), std.tolist()
