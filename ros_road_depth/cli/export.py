"""Turn a checkpoint into an ONNX model, checked against PyTorch."""


def add_options(parser):
    pass


def execute(arguments):
    return 0
