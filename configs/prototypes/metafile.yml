# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: prototypes
  Paper: What Leads to Generalization of Object Proposals?
  README: configs/prototypes/README.md
Models:
- Name: faster-rcnn_lite_similarity_voc-all
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_lite_similarity_voc-all.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      own/AP50: 33.8
      nearest/similarity: 30.4
- Name: faster-rcnn_lite_fusion_voc-visual5
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_lite_fusion_voc-visual5.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      sufficiency@100: 30.9
      necessity@100: 4.3
      necessity@10: 23.2
- Name: faster-rcnn_lite_fusion_voc-tokens5
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_lite_fusion_voc-tokens5.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_fusion_voc-semantic5
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_lite_fusion_voc-semantic5.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      sufficiency@100: 26.5
      necessity@100: 4.6
      necessity@10: 21.9
- Name: faster-rcnn_lite_fusion_voc-frequent5
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_lite_fusion_voc-frequent5.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      sufficiency@100: 23.1
      necessity@100: 2.2
      necessity@10: 25.8
- Name: faster-rcnn_lite_fusion_voc-random5
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_lite_fusion_voc-random5.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      sufficiency@100: 36.2
      necessity@100: 3.2
      necessity@10: 7.9
- Name: faster-rcnn_r50-fpn_similarity_open-images-all
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_similarity_open-images-all.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-visual50
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-visual50.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-visual100
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-visual100.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-visual200
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-visual200.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-visual300
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-visual300.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-semantic50
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-semantic50.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-semantic100
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-semantic100.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-semantic200
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-semantic200.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-semantic300
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-semantic300.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-frequent50
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-frequent50.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-frequent100
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-frequent100.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-frequent200
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-frequent200.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-frequent300
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-frequent300.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-random50
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-random50.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-random100
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-random100.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-random200
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-random200.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-random300
  In Collection: prototypes
  Config: configs/prototypes/faster-rcnn_r50-fpn_fusion_open-images-random300.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
