"""Write a model as one file that runs without sknbon, and without Python."""

from sknbon.export._to_onnx import to_onnx

__all__ = ["to_onnx"]
