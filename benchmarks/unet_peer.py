"""What a user with PyTorch would do: fine-tune a U-Net whose encoder is three stages of an ImageNet ResNet-18."""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from cbrshell.filters.learning.sampling.augmentation import relit
from cbrshell.filters.learning.sampling.views import warped
from cbrshell.images.goals import with_paint
from cbrshell.images.labels import UNPAINTED, as_labels
from cbrshell.support.lazy import cv2

STEPS, BATCH, SIDE = 400, 8, 128
DECODER = {"up3": (384, 64), "up2": (128, 32), "up1": (96, 16), "up0": (32, 16), "detail": (3, 16)}
# Where the processor lacks bfloat16, it is far slower than float32.
IS_HALVED = any(has and "bf16" in name for name, has in torch.cpu.get_capabilities().items())


def first_weights(classes: int) -> dict[str, torch.Tensor]:
    saved = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    weights = {name: value for name, value in saved.items() if not name.startswith(("layer4", "fc"))}
    for name, (inputs, outputs) in DECODER.items():
        weights[f"{name}.weight"] = torch.nn.Conv2d(inputs, outputs, 3).weight.detach()
        weights |= {f"{name}.bn.{part}": value for part, value in torch.nn.BatchNorm2d(outputs).state_dict().items()}
    weights |= {f"head.{part}": value for part, value in torch.nn.Conv2d(16, classes, 1).state_dict().items()}
    for name, value in weights.items():
        weights[name] = value.contiguous(memory_format=torch.channels_last) if value.ndim == 4 else value
        weights[name].requires_grad_(name.endswith(("weight", "bias")))
    return weights


def log_odds(weights, images: np.ndarray, is_training: bool) -> torch.Tensor:
    def normalised(values, convolution, norm, stride=1):
        kernel = weights[f"{convolution}.weight"]
        sums = functional.conv2d(values, kernel, None, stride, kernel.shape[-1] // 2)
        parts = (weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(sums, *parts, is_training)

    def residual(values, name):
        stride = 2 if f"{name}.downsample.0.weight" in weights else 1
        inner = normalised(values, f"{name}.conv1", f"{name}.bn1", stride).relu()
        if stride > 1:
            values = normalised(values, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return (values + normalised(inner, f"{name}.conv2", f"{name}.bn2")).relu()

    pixels = torch.from_numpy(np.broadcast_to(images, (*images.shape[:3], 3)).copy()).permute(0, 3, 1, 2) / 64 - 2
    with torch.autocast("cpu", torch.bfloat16, enabled=IS_HALVED):
        levels = [normalised(pixels, "detail", "detail.bn").relu(), normalised(pixels, "conv1", "bn1", 2).relu()]
        values = functional.max_pool2d(levels[1], 3, 2, 1)
        for stage in ("layer1", "layer2", "layer3"):
            values = residual(residual(values, f"{stage}.0"), f"{stage}.1")
            levels.append(values)
        for level in (3, 2, 1, 0):
            joined = torch.cat([functional.interpolate(values, scale_factor=2), levels[level]], 1)
            values = normalised(joined, f"up{level}", f"up{level}.bn").relu()
        return functional.conv2d(values, weights["head.weight"], weights["head.bias"]).float()


def _crop(image, labels, spots, rng):
    linear = np.diag(np.sign(rng.random(2) - 0.5)) * np.exp(rng.uniform(-0.5, 0.5))
    mapping = np.column_stack([linear, rng.choice(spots)[::-1] - linear @ rng.uniform(0, SIDE, 2)])
    seen = relit(warped(image, mapping, SIDE, cv2.INTER_LINEAR, cv2.BORDER_REFLECT), rng)
    return np.atleast_3d(seen), warped(labels, mapping, SIDE, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)


def _loss(found: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Cross-entropy and Dice."""
    chances = found.softmax(1) * (labels != UNPAINTED)[:, None]
    pairs = [(chances[:, label], labels == label) for label in range(1, found.shape[1])]
    dice = sum((1 + 2 * (own * goal).sum()) / (1 + own.sum() + goal.sum()) for own, goal in pairs) / len(pairs)
    return functional.cross_entropy(found, labels, ignore_index=UNPAINTED) - dice


def unet(images, goals, steps: int = STEPS):
    """A function from an image to a mask or labels."""
    torch.manual_seed(0)
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    painted = [(image, as_labels(goal, image.shape)) for image, goal in zip(images, goals, strict=True)]
    present = [(pair, label) for pair in painted for label in np.unique(pair[1]) if label != UNPAINTED]
    sources = [(*pair, np.argwhere(pair[1] == label)) for pair, label in present]
    rng, weights = np.random.default_rng(0), first_weights(1 + max(int(label) for _, label in present))
    optimiser = torch.optim.AdamW([value for value in weights.values() if value.requires_grad], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=steps, pct_start=0.15)
    for _ in range(steps):
        crops, labels = zip(*(_crop(*sources[rng.integers(len(sources))], rng) for _ in range(BATCH)), strict=True)
        optimiser.zero_grad()
        _loss(log_odds(weights, np.array(crops), True), torch.from_numpy(np.array(labels)).long()).backward()
        optimiser.step(), schedule.step()

    def apply(image):
        height, width = image.shape[:2]
        whole = np.atleast_3d(cv2.copyMakeBorder(image, 0, -height % 16, 0, -width % 16, cv2.BORDER_REFLECT))
        with torch.no_grad():
            labels = log_odds(weights, whole[None], False)[0].argmax(0).numpy()[:height, :width].astype(np.uint8)
        return labels > 0 if goals[0].dtype == bool else with_paint(labels, goals[0].paint)

    return apply
