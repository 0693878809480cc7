"""The executor that runs graphs on ONNX Runtime."""
