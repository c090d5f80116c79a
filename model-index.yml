# Written by `mmpu zoo build` from zoo.toml and the results.
Import:
- configs/quickstart/metafile.yml
- configs/missing_labels/metafile.yml
- configs/prior/metafile.yml
- configs/proposal_recall/metafile.yml
- configs/forgetting/metafile.yml
- configs/real_missing_labels/metafile.yml
- configs/precision/metafile.yml
- configs/pu_plus/metafile.yml
- configs/proposal_models/metafile.yml
- configs/proposal_labels/metafile.yml
- configs/prototypes/metafile.yml
- configs/weak_detection/metafile.yml
- configs/base_detector/metafile.yml
- configs/completed/metafile.yml
- configs/pu_plus_adapters/metafile.yml
