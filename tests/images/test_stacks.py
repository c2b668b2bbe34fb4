"""Reading: which values end up in which slice and channel, and what they mean."""

import io
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import cbrshell as c
from cbrshell.filters.filter import Filter
from cbrshell.filters.trees import IMAGE
from cbrshell.images.goals import read_examples
from cbrshell.images.stacks import open_stack

RNG = np.random.default_rng(0)
COLOUR = cv2.blur(RNG.integers(256, size=(24, 32, 3), dtype=np.uint8), (5, 5))
GREY = RNG.integers(256, size=(24, 32), dtype=np.uint8)
same = np.testing.assert_array_equal


def written(pixels, name="x.tif", **options):
    tifffile.imwrite(name, pixels, **options)
    return name


def slices_of(path):
    with open_stack(path) as stack:
        assert all(stack.size(index) == stack.image(index).shape[:2] for index in range(len(stack)))
        return stack.axes, stack.sizes, [stack.image(index) for index in range(len(stack))]


@pytest.mark.parametrize("seed", range(40))
def test_any_order_of_axes_in_any_dialect_gives_the_same_slices(seed):
    rng = np.random.default_rng(seed)
    lengths = {"T": rng.integers(2, 4), "Z": rng.integers(2, 5), "C": rng.integers(2, 17), "Y": 18, "X": 20}
    options = [
        {"ome": True, "bigtiff": True, "compression": "lzw"},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"tile": (16, 16)},
    ][seed % 4]
    others = "TZC" if "imagej" in options else "".join(rng.permutation(list("TZC")))
    axes = "".join(axis for axis in others if rng.random() < 0.7) + "YX"
    dtype = rng.choice(["u1", "u2", "f4"])
    array = rng.integers(256, size=[lengths[axis] for axis in axes]).astype(dtype)
    path = written(
        array, byteorder=rng.choice(["<", ">"]), photometric="minisblack", metadata={"axes": axes}, **options
    )
    found_axes, sizes, slices = slices_of(path)
    assert found_axes == axes[:-2].replace("C", "") and sizes == tuple(lengths[axis] for axis in found_axes)
    expected = np.moveaxis(array, axes.index("C"), -1) if "C" in axes else array
    same(np.reshape(slices, expected.shape), expected)
    assert slices[0].dtype == dtype


@pytest.mark.parametrize("dtype", ["u2", "i1", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_every_type_keeps_its_values(dtype, order):
    pixels = (COLOUR.astype(int) - 128 * (dtype[0] != "u")).astype(dtype)
    options = {"photometric": "rgb", "planarconfig": "separate", "byteorder": order, "compression": "zlib"}
    same(c.load_image(written(pixels.transpose(2, 0, 1), **options)), pixels)


@pytest.mark.parametrize("channels", [2, 4, 5, 16])
def test_channels_saved_with_no_word_on_what_they_are_stay_channels(channels):
    pixels = RNG.integers(4096, size=(24, 32, channels), dtype=np.uint16)
    same(c.load_image(written(pixels)), pixels)
    same(c.load_image(written(pixels, photometric="minisblack", planarconfig="contig", metadata=None)), pixels)


def test_slices_that_share_a_page_are_not_taken_for_colours():
    path = written(COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", metadata={"axes": "ZYX"})
    same(slices_of(path)[2], COLOUR.transpose(2, 0, 1))


def test_channel_names_and_their_limit():
    pixels, names = np.zeros((2, 20, 20), np.uint8), ["DAPI", "GFP"]
    for options in (
        {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": names}}},
        {"imagej": True, "metadata": {"axes": "CYX", "Labels": names}},
    ):
        with open_stack(written(pixels, **options)) as stack:
            assert stack.channel_names == names
    with pytest.raises(c.CbrError, match="17 channels"):
        c.load_image(written(np.zeros((17, 20, 20), np.uint8), metadata={"axes": "CYX"}))


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("1", "group3"), ("P", "packbits"), ("CMYK", "tiff_lzw"), ("CMYK", "jpeg"), ("YCbCr", "jpeg"),
     ("YCbCr", "tiff_lzw"), ("RGB", "jpeg"), ("LAB", "raw")],
)  # fmt: skip
def test_colour_spaces_agree_with_libtiff(mode, compression):
    Image.fromarray(COLOUR).convert(mode).save("x.tif", compression=compression)
    expected = Image.open("x.tif").convert("L" if mode == "1" else "RGB")
    np.testing.assert_allclose(c.load_image("x.tif"), expected, atol=1 if mode == "YCbCr" else 0)


def test_white_as_zero_and_odd_depths():
    same(c.load_image(written(GREY * np.uint16(200), photometric="miniswhite")), 65535 - GREY * np.uint16(200))
    twelve = GREY * np.uint16(16) + 5
    packed = np.packbits(np.unpackbits(twelve.astype(">u2").view(np.uint8)).reshape(-1, 16)[:, 4:])
    with tifffile.TiffFile(written(packed.reshape(24, -1), metadata=None), mode="r+") as tiff:
        tiff.pages[0].tags["BitsPerSample"].overwrite(12), tiff.pages[0].tags["ImageWidth"].overwrite(32)
    same(c.load_image("x.tif"), twelve)
    same(c.load_image(written(GREY > 99, photometric="miniswhite")), (GREY <= 99) * 255)


@pytest.mark.parametrize("kind", ["assocalpha", "unassalpha"])
def test_alpha_is_put_on_white(kind):
    opacity = GREY[..., None] / 255
    stored = np.rint(COLOUR * opacity).astype(np.uint8) if kind == "assocalpha" else COLOUR
    path = written(np.dstack([stored, GREY]), photometric="rgb", extrasamples=[kind], metadata=None)
    np.testing.assert_allclose(c.load_image(path), COLOUR * opacity + 255 * (1 - opacity), atol=0.51)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_every_orientation(orientation, suffix):
    picture = Image.fromarray(COLOUR)
    picture.getexif()[274] = orientation
    picture.save(f"x.{suffix}", exif=picture.getexif())
    same(slices_of(f"x.{suffix}")[2][0], ImageOps.exif_transpose(picture))


def test_a_mistyped_exif_tag_does_no_harm():
    tags = struct.pack("<HHI4s", 274, 3, 1, b"\6\0\0\0") + struct.pack("<HHI4s", 282, 2, 3, b"72\0\0")
    tags += struct.pack("<HHI4s", 305, 2, 99, b"\xff\xff\0\0")  # and one that points outside
    Image.fromarray(COLOUR).save("x.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\3\0" + tags + bytes(4))
    Image.fromarray(COLOUR).save("plain.jpg")
    same(c.load_image("x.jpg"), np.rot90(Image.open("plain.jpg"), -1))


@pytest.mark.parametrize("options", [{"shaped": False}, {}, {"ome": True}])
def test_thumbnails_and_pyramids_are_not_pages(options):
    with tifffile.TiffWriter("x.tif", **options) as writer:
        writer.write(GREY, subifds=1)
        writer.write(GREY[::2, ::2], subfiletype=1)
        writer.write(COLOUR[::4, ::4], subfiletype=1)
    same(c.load_image("x.tif"), GREY)


def test_an_image_under_its_thumbnail_is_found():
    with tifffile.TiffWriter("x.tif", shaped=False) as writer:
        writer.write(GREY[::4, ::4], subfiletype=1, subifds=1)
        writer.write(GREY)
    same(c.load_image("x.tif"), GREY)


@pytest.mark.parametrize("dialect", ["imagej", "ome", "shaped"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_slice_saved_with_the_description_of_its_stack_is_one_image(dialect, compression):
    with tifffile.TiffFile(written(np.stack([GREY] * 5), metadata={"axes": "ZYX"}, **{dialect: True})) as tiff:
        Image.fromarray(GREY).save("slice.tif", description=tiff.pages[0].description, compression=compression)
    same(c.load_image("slice.tif"), GREY)


def test_raw_keeps_indices_and_labels():
    labels = GREY.astype(np.uint32) + 2**31
    with open_stack(written(labels, byteorder=">")) as stack:
        same(stack.raw(0).pixels, labels)
    picture = Image.fromarray(GREY % 3)
    picture.putpalette([0, 0, 0, 9, 8, 7, 0, 0, 0])
    for name, options in (("x.png", {"transparency": 2}), ("x.tif", {})):
        picture.save(name, **options)
        with open_stack(name) as stack:
            pixels, palette, has_alpha = stack.raw(0)
        same(pixels, GREY % 3)
        assert palette[1:3].tolist() == [[9, 8, 7, 255], [0, 0, 0, 0 if options else 255]] and not has_alpha


@pytest.mark.parametrize(
    "options",
    [
        {"metadata": None},
        {},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"ome": True},
        {"compression": "lzw"},
    ],
)
def test_a_stack_that_is_cut_short_is_refused_without_chatter(options, caplog):
    whole = io.BytesIO()
    tifffile.imwrite(whole, np.stack([GREY] * 6), **options)
    for share in (0.3, 0.6):
        Path("x.tif").write_bytes(whole.getvalue()[: int(share * whole.tell())])
        with pytest.raises(c.CbrError, match="x.tif: .*(damaged|missing)"):
            slices_of("x.tif")
    assert not caplog.records


@pytest.mark.parametrize(
    "scale", [np.uint8(1), np.uint16(257), np.float32(1 / 255)], ids=lambda scale: scale.dtype.name
)
@pytest.mark.parametrize("axis", [0, 2])
def test_a_fourth_channel_of_an_array_is_data_unless_it_looks_like_opacity(scale, axis):
    for last, channels in ((GREY, 4), (0 * GREY, 4), ((GREY > 99) * np.uint8(255), 3)):
        pixels = np.dstack([COLOUR, last]) * scale
        path = written(np.moveaxis(pixels, 2, axis), photometric="rgb", planarconfig="contig" if axis else "separate")
        found = c.load_image(path)
        assert found.shape[2] == channels
        np.testing.assert_allclose(found[last > 0], pixels[last > 0][:, :channels], rtol=1e-6)


def test_named_channels_are_found_in_any_order():
    def named(name, order, names=("DAPI", "GFP", "RFP")):
        metadata = {"axes": "CYX", "Channel": {"Name": [names[k] for k in order]}}
        return written(
            np.moveaxis(COLOUR[..., order], 2, 0), name, ome=True, photometric="minisblack", metadata=metadata
        )

    c.save(GREY > 99, "goal.png")
    examples = read_examples([named("a.tif", [0, 1, 2]), "goal.png", named("b.tif", [2, 0, 1]), "goal.png"])
    same(examples.images, [COLOUR, COLOUR])
    third = ("channel", 3, IMAGE)
    found = Filter(
        [(third, third, c.derive_matrix(COLOUR[..., 2], COLOUR[..., 2], COLOUR[..., 2] > 128))],
        channels=examples.channel_names,
    )
    named("c.tif", [2, 0, 1], ("DAPI", "Cy5", "RFP"))
    masks, (problem,) = c.apply_to_files(found, ["a.tif", "b.tif", "c.tif"], "masks")
    same([c.load_goal(mask) for mask in masks], [COLOUR[..., 2] > 128] * 2)
    assert "'RFP', 'DAPI', 'Cy5', where 'DAPI', 'GFP', 'RFP' are expected" in problem


def test_a_goal_is_matched_with_its_stack_by_time_and_depth():
    images = RNG.integers(256, size=(2, 3, 24, 32), dtype=np.uint8)
    written(images.swapaxes(0, 1), "image.tif", ome=True, photometric="minisblack", metadata={"axes": "ZTYX"})
    written((images > 200) * np.uint8(255), "goal.tif", imagej=True, metadata={"axes": "TZYX"})
    examples = read_examples(["image.tif", "goal.tif"])
    same(examples.goals, np.array(examples.images) > 200)
