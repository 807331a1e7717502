from localagent.runs.models import load_model as load_author  # noqa: F401


def Author(model):  # noqa: ANN001, ANN201
    return model
