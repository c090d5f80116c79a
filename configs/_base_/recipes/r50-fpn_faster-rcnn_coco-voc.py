# OLN's open-world protocol: train on COCO's boxes of the 20 VOC classes, and recall the other 60. Unlike in
# Wang et al. (2020), those 60 stay in the training images, unlabelled.
_base_ = "./r50-fpn_faster-rcnn_coco-source.py"

voc = [
    *("person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "boat", "bird", "cat"),
    *("dog", "horse", "sheep", "cow", "bottle", "chair", "couch", "potted plant", "dining table", "tv"),
]
others = [
    *("truck", "traffic light", "fire hydrant", "stop sign", "parking meter", "bench"),
    *("elephant", "bear", "zebra", "giraffe", "backpack", "umbrella"),
    *("handbag", "tie", "suitcase", "frisbee", "skis", "snowboard"),
    *("sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard"),
    *("tennis racket", "wine glass", "cup", "fork", "knife", "spoon"),
    *("bowl", "banana", "apple", "sandwich", "orange", "broccoli"),
    *("carrot", "hot dog", "pizza", "donut", "cake", "bed"),
    *("toilet", "laptop", "mouse", "remote", "keyboard", "cell phone"),
    *("microwave", "oven", "toaster", "sink", "refrigerator", "book"),
    *("clock", "vase", "scissors", "teddy bear", "hair drier", "toothbrush"),
]
training = _base_.train_dataloader.dataset
model = dict(roi_head=dict(fusion=dict(iou_threshold=0.7, budget=1500), bbox_head=dict(num_classes=20)))
train_dataloader = dict(
    dataset=dict(
        _delete_=True, type="PrototypeSubsetDataset", classes=voc, dataset=training.dataset, pipeline=training.pipeline
    )
)
val_dataloader = test_dataloader = dict(dataset=dict(target=others))
val_evaluator = test_evaluator = [
    dict(type="UnseenRecallMetric", protocol="open-world", budgets=(100, 10, 30, 300, 1000))
]
del voc, others, training
