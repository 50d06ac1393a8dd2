"""Entry points. vLLM loads them while it is still importing itself, so this module imports nothing at the top."""


def get_platform_name() -> str:
    return "timed_platform.TimedPlatform"


def register_model() -> None:
    from timed_platform import EmptyForCausalLM
    from vllm import ModelRegistry

    # A class, unlike a class name, is inspected without a subprocess.
    ModelRegistry.register_model(EmptyForCausalLM.__name__, EmptyForCausalLM)
