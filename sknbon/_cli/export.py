"""sknbon export."""

from argparse import Namespace

from sknbon._cli.model_file import load_model
from sknbon._cli.writing import check_outputs, show
from sknbon.export import to_onnx


def run(options: Namespace) -> None:
    """Write a model as an ONNX file."""
    check_outputs({"--output": options.output}, options.model)
    model = load_model(options.model).model
    if options.compress or options.max_features:
        model = model.compress(options.compress or "float32", options.max_features)
    to_onnx(model, options.output, with_classes=options.with_classes)
    show(f"Saved {options.output}, of {options.output.stat().st_size / 1e6:.1f} MB.")
