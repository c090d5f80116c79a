"""Files as CVAT, Label Studio and LabelMe export them, for images of 64 x 48 pixels."""

from .exports import BOX


def build_cvat(*images, meta=""):
    body = "\n".join(images)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version>{meta}\n{body}</annotations>'


def build_cvat_image(name, *shapes, extra=""):
    return f'<image id="0" name="{name}" width="64" height="48" {extra}>{"".join(shapes)}</image>'


def build_cvat_box(label, box=BOX, extra="", content=""):
    corners = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*box)
    return f'<box label="{label}" occluded="0" {corners} {extra}>{content}</box>'


def build_cvat_meta(*labels, container="task", extra=""):
    declarations = "".join(f"<label><name>{name}</name><type>{type_}</type></label>" for name, type_ in labels)
    return f"<meta><{container}>{extra}<labels>{declarations}</labels></{container}></meta>"


def build_result(type_, label=None, *, region_id=None, **value):
    result = {"type": type_, "from_name": type_, "to_name": "img", "original_width": 64, "original_height": 48}
    return result | {"id": region_id, "value": value | ({type_: [label]} if label else {})}


def build_rectangle(label, **value):
    return build_result("rectanglelabels", label, **{"x": 25, "y": 25, "width": 50, "height": 50} | value)


def build_task(image, *results, **fields):
    return {"id": 7, "annotations": [{"result": list(results)}], "data": {"image": image}} | fields


def build_labelme(image_path, *shapes, **fields):
    content = {"version": "5.8.1", "flags": {}, "shapes": list(shapes), "imagePath": image_path, "imageData": None}
    return content | {"imageHeight": 48, "imageWidth": 64} | fields


def build_shape(label, points=(BOX[:2], BOX[2:]), shape_type="rectangle", **fields):
    return {"label": label, "points": points, "group_id": None, "shape_type": shape_type, "flags": {}} | fields


_T_IMAGE, _V_IMAGE = build_cvat_image("t.jpg", build_cvat_box("nut")), build_cvat_image("v.jpg", build_cvat_box("bolt"))

TOOL_EXPORTS = {
    "cvat_task": {"annotations.xml": build_cvat(_T_IMAGE, _V_IMAGE), "images/t.jpg": None, "images/v.jpg": None},
    "cvat_project": {
        "annotations.xml": build_cvat(
            _T_IMAGE.replace("<image", '<image subset="Train"'),
            _V_IMAGE.replace("<image", '<image subset="Validation"'),
            meta=build_cvat_meta(("bolt", "any"), ("nut", "rectangle"), container="project"),
        ),
        "images/Train/t.jpg": None,
        "images/Validation/v.jpg": None,
    },
    "label_studio_uploads": {
        "project-1-at-2026.json": [
            build_task("/data/upload/1/0a1b2c3d-t.jpg", build_rectangle("nut")),
            build_task("/data/upload/1/9f8e7d6c-v.jpg", build_rectangle("bolt")),
        ],
        "images/t.jpg": None,
        "images/v.jpg": None,
    },
    "label_studio_splits": {
        "train.json": [build_task("/data/local-files/?d=my%20images%2Ft.jpg", build_rectangle("nut"))],
        "val.json": [build_task("s3://bucket/my images/v.jpg", build_rectangle("bolt"))],
        "my images/t.jpg": None,
        "my images/v.jpg": None,
    },
    "labelme_beside_images": {
        "t.json": build_labelme("t.jpg", build_shape("nut")),
        "v.json": build_labelme("renamed.jpg", build_shape("bolt")),
        "t.jpg": None,
        "v.jpg": None,
    },
    "labelme_output_directory": {
        "labels/train/t.json": build_labelme("..\\..\\photos\\t.jpg", build_shape("nut")),
        "labels/val/v.json": build_labelme("../../photos/v.jpg", build_shape("bolt")),
        "photos/t.jpg": None,
        "photos/v.jpg": None,
    },
}
"""The data set of `exports.EXPORTS`."""
