"""Labelled images, and the files in which people would have their labels."""

import json
from pathlib import Path

import cv2
import numpy as np
import roifile
from PIL import Image

COLOURS = np.array([(255, 255, 255), (255, 0, 0), (0, 0, 255), (0, 160, 0), (255, 255, 0), (128, 0, 128)], np.uint8)
SIZE = (72, 96)
# Class, left, top, right and bottom. The second class is the larger, so that area and number disagree.
BOXES = [(1, 8, 8, 24, 24), (1, 56, 48, 72, 64), (2, 40, 8, 72, 32), (2, 8, 40, 32, 64)]
NAMES = {1: "pore", 2: "Körnchen"}


def boxed(boxes=BOXES):
    labels = np.zeros(SIZE, np.uint8)
    for label, left, top, right, bottom in boxes:
        labels[top:bottom, left:right] = label
    return labels


def discs(count, radius=5):
    labels = np.zeros(SIZE, np.uint16)
    for label in range(count):
        cv2.circle(labels, (6 + 12 * (label % 8), 6 + 12 * (label // 8)), radius, label + 1, -1)
    return labels


def photograph(labels, levels=(60, 130, 200), seed=0):
    noise = np.random.default_rng(seed).normal(0, 6, labels.shape)
    return (np.take(levels, labels, mode="clip") + noise).clip(0, 255).astype(np.uint8)


def write(name, pixels, palette=None, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(pixels)
    if palette is not None:
        picture.putpalette(np.asarray(palette, np.uint8).tobytes())
    picture.save(name, **options)
    return name


def write_json(name, data, encoding="utf-8", newline="\n"):
    Path(name).write_text(json.dumps(data, indent=1, ensure_ascii=False), encoding, newline=newline)
    return name


def shape(label, kind, *points, **more):
    return {"label": label, "shape_type": kind, "points": points, **more}


def labelme(shapes=None, **more):
    if shapes is None:
        shapes = [shape(NAMES[k], "rectangle", (x, y), (right - 1, bottom - 1)) for k, x, y, right, bottom in BOXES]
    return {"shapes": shapes, "imageHeight": SIZE[0], "imageWidth": SIZE[1], "imageData": None} | more


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def coco(outlines=None, files=("C:\\data\\IMAGE.png",)):
    """`outlines` has the class and the segmentation of each object of the first image."""
    if outlines is None:
        outlines = [(k, [sum(corners(*box), [])]) for k, *box in BOXES]
    return {
        "images": [{"id": k, "file_name": name, "height": SIZE[0], "width": SIZE[1]} for k, name in enumerate(files)],
        "categories": [{"id": 10 - k, "name": name} for k, name in NAMES.items()] + [{"id": 0, "name": "unused"}],
        "annotations": [{"image_id": 0, "category_id": 10 - k, "segmentation": outline} for k, outline in outlines],
    }


def region(kind, left=0, top=0, right=0, bottom=0, **more):
    return roifile.ImagejRoi(roitype=roifile.ROI_TYPE[kind], left=left, top=top, right=right, bottom=bottom, **more)


def write_regions(name, regions):
    roifile.roiwrite(name, regions, name=[f"{k:04}-0001" for k in range(len(regions))], mode="w")
    return name


def same(one, other):
    return np.array_equal(*(np.ma.filled(np.ma.array(goal).astype(int), -1) for goal in (one, other)))
