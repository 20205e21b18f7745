"""Other people's ONNX models, wrapped as ours."""
