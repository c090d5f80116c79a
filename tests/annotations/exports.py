"""One data set as each tool exports it: picture t has a nut, and picture v a bolt, at BOX."""

from .samples import format_voc_object, format_voc_xml

BOX = [16, 12, 48, 36]
NUT, BOLT = "1 0.5 0.5 0.5 0.5\n", "0 0.5 0.5 0.5 0.5\n"
NAMES = "bolt\nnut\n"
_HEADER = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf\n"


def build_coco(*files):
    return {
        "images": [{"id": n, "file_name": file, "width": 64, "height": 48} for n, file in enumerate(files)],
        "categories": [{"id": 1, "name": "bolt"}, {"id": 2, "name": "nut"}],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 2 if file.endswith("t.jpg") else 1, "bbox": [16, 12, 32, 24]}
            for n, file in enumerate(files)
        ],
    }


def build_image_files(train, val=None):
    return {f"{train}/t.jpg": None, f"{val or train}/v.jpg": None}


def build_voc_files(train, val=None):
    corners = (17, 13, 48, 36)
    return {
        f"{train}/t.xml": format_voc_xml(format_voc_object("nut", corners), filename="t.jpg"),
        f"{val or train}/v.xml": format_voc_xml(format_voc_object("bolt", corners), filename="v.jpg"),
    }


def build_yolo_files(train, val=None):
    return {f"{train}/t.txt": NUT, f"{val or train}/v.txt": BOLT}


SPLIT_EXPORTS = {
    "coco_roboflow": {
        "train/_annotations.coco.json": build_coco("t.jpg"),
        "valid/_annotations.coco.json": build_coco("v.jpg"),
    }
    | build_image_files("train", "valid"),
    "coco_cvat": {
        "annotations/instances_Train.json": build_coco("t.jpg"),
        "annotations/instances_Validation.json": build_coco("v.jpg"),
    }
    | build_image_files("images/Train", "images/Validation"),
    "coco_published": {
        f"coco/annotations/{task}_train2017.json": build_coco("t.jpg") for task in ("instances", "captions")
    }
    | {"coco/annotations/instances_val2017.json": build_coco("v.jpg")}
    | build_image_files("coco/train2017", "coco/val2017"),
    "coco_one_image_folder": {"train.json": build_coco("t.jpg"), "val.json": build_coco("v.jpg")}
    | build_image_files("photos"),
    "voc_roboflow": build_voc_files("train", "valid") | build_image_files("train", "valid"),
    "voc_devkit": build_voc_files("VOC2007/Annotations")
    | build_image_files("VOC2007/JPEGImages")
    | {f"VOC2007/ImageSets/Main/{name}.txt": ids for name, ids in [("train", "t"), ("val", "v"), ("trainval", "t\nv")]}
    | {"VOC2007/ImageSets/Main/nut_train.txt": "t  1\n", "VOC2007/SegmentationClass/t.png": None},
    "voc_cvat_subfolders": build_voc_files("Annotations/x", "Annotations/y")
    | build_image_files("JPEGImages/x", "JPEGImages/y")
    | {"ImageSets/Main/Train.txt": "x/t", "ImageSets/Main/Validation.txt": "y/v", "labelmap.txt": "nut:0,0,0::"},
    "yolo_ultralytics": {
        "coco8.yaml": "path: ../datasets/coco8\ntrain: images/train\nval: images/val\ntest:\n"
        "names:\n  0: bolt\n  1: nut"
    }
    | build_yolo_files("labels/train", "labels/val")
    | build_image_files("images/train", "images/val"),
    "yolo_roboflow": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n"
        "names: ['bolt', 'nut']\nroboflow:\n  version: 1"
    }
    | build_yolo_files("train/labels", "valid/labels")
    | build_image_files("train/images", "valid/images"),
    "yolo_roboflow_darknet": {"train/_darknet.labels": NAMES, "valid/_darknet.labels": NAMES}
    | build_yolo_files("train", "valid")
    | build_image_files("train", "valid"),
    "yolo_cvat": {"obj.names": NAMES, "obj.data": "names = data/obj.names"}
    | {"train.txt": "data/obj_train_data/t.jpg", "valid.txt": "data/obj_valid_data/v.jpg"}
    | build_yolo_files("obj_train_data", "obj_valid_data")
    | build_image_files("obj_train_data", "obj_valid_data"),
    "yolo_cvat_ultralytics": {"data.yaml": "path: .\ntrain: train.txt\nval: val.txt\nnames: {0: bolt, 1: nut}"}
    | {"train.txt": "data/images/train/t.jpg", "val.txt": "data\\images\\val\\v.jpg"}
    | build_yolo_files("labels/train", "labels/val")
    | build_image_files("images/train", "images/val"),
    "yolo_darknet_lists": {"obj.names": NAMES, "train.txt": "/old/obj/t.jpg", "val.txt": "/old/obj/v.jpg"}
    | build_yolo_files("obj")
    | build_image_files("obj"),
    "open_images_cvat": {
        "annotations/class-descriptions.csv": "/m/1,bolt\n/m/2,nut\n",
        "annotations/train-annotations-bbox.csv": _HEADER + "t,manual,/m/2,1,0.25,0.75,0.25,0.75,1,0\n",
        "annotations/validation-annotations-bbox.csv": _HEADER + "v,manual,/m/1,1,0.25,0.75,0.25,0.75,0,0",
    }
    | build_image_files("images/train", "images/validation"),
}
UNSPLIT_EXPORTS = {
    "coco_label_studio": {"result.json": build_coco("images\\t.jpg", "/data/upload/1/v.jpg")}
    | build_image_files("images"),
    "coco_cvat_default": {"annotations/instances_default.json": build_coco("t.jpg", "v.jpg")}
    | build_image_files("images/default"),
    "voc_labelimg": build_voc_files(".") | build_image_files("."),
    "voc_label_studio": build_voc_files("Annotations") | build_image_files("images"),
    "yolo_labelimg": {"classes.txt": NAMES} | build_yolo_files(".") | build_image_files("."),
    "yolo_label_studio": {"classes.txt": NAMES, "notes.json": {"categories": []}}
    | build_yolo_files("labels")
    | build_image_files("images"),
    "yolo_val_is_train": {"data.yaml": "train: images\nval: images\nnames: [bolt, nut]"}
    | build_yolo_files("labels")
    | build_image_files("images"),
}
EXPORTS = SPLIT_EXPORTS | UNSPLIT_EXPORTS
