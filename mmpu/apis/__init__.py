"""One Python function per command. Imports are lazy, so a function that needs no model does not load torch."""

lazy from mmpu.apis.apply import AppliedDecisions, apply_decisions
lazy from mmpu.apis.audit import AuditResult, audit_labels
lazy from mmpu.apis.compare import Comparison, compare_methods
lazy from mmpu.apis.complete import CompletionResult, complete_labels
lazy from mmpu.apis.convert import convert_dataset
lazy from mmpu.apis.export import ExportResult, export_onnx
lazy from mmpu.apis.generate_config import GeneratedConfig, generate_training_config
lazy from mmpu.apis.merge import merge_datasets
lazy from mmpu.apis.predict import PredictionResult, predict_images
lazy from mmpu.apis.prototypes import PrototypeSelection, select_prototypes
lazy from mmpu.apis.run_config import RunResult, load_config
lazy from mmpu.apis.test import EvaluationResult, evaluate_checkpoint
lazy from mmpu.apis.train import train_detector
lazy from mmpu.apis.zoo import (
    PreparedDataset,
    ZooRunResult,
    build_zoo,
    format_table,
    list_experiments,
    prepare_dataset,
    run_experiments,
)

__all__ = [
    "AppliedDecisions",
    "AuditResult",
    "Comparison",
    "CompletionResult",
    "EvaluationResult",
    "ExportResult",
    "GeneratedConfig",
    "PredictionResult",
    "PreparedDataset",
    "PrototypeSelection",
    "RunResult",
    "ZooRunResult",
    "apply_decisions",
    "audit_labels",
    "build_zoo",
    "compare_methods",
    "complete_labels",
    "convert_dataset",
    "evaluate_checkpoint",
    "export_onnx",
    "format_table",
    "generate_training_config",
    "list_experiments",
    "load_config",
    "merge_datasets",
    "predict_images",
    "prepare_dataset",
    "run_experiments",
    "select_prototypes",
    "train_detector",
]
