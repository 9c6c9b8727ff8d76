"""Two Rust kernels as one of PyTorch's ops, with a gradient."""

from typing import Any

import softplus
import torch

forward = softplus.torch_op(softplus.forward)
backward = softplus.torch_op(softplus.backward)


def remember(ctx: Any, inputs: tuple[Any, float], output: Any) -> None:
    x, ctx.sharpness = inputs
    ctx.save_for_backward(x)


def gradients(ctx: Any, gradient: Any) -> tuple[Any, None]:
    return backward(gradient, *ctx.saved_tensors, ctx.sharpness), None


forward.register_autograd(gradients, setup_context=remember)


def check(device: str) -> None:
    x = torch.randn(4, 5, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(forward, (x, 2.0))
    torch.compile(lambda x: forward(x.T, 2.0).sum(), fullgraph=True)(x).backward()
    torch.testing.assert_close(x.grad, torch.sigmoid(2 * x))


if __name__ == "__main__":
    check("cuda" if torch.cuda.is_available() else "cpu")
    print("the gradient is right, in eager mode and compiled")
