"""How large a batch to start with."""

import psutil
import torch

SHARE_OF_FREE_MEMORY = 0.25
# A GPU needs far larger batches than a CPU to be busy.
GPU_FACTOR = 32


def rows_that_fit(device: torch.device, bytes_per_row: int, enough_for_cpu: int) -> int:
    """As many rows as memory holds, up to the number beyond which nothing gets faster.

    A power of two, so that a small change in free memory does not change a run's rounding.
    """
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    else:
        free = psutil.virtual_memory().available  # Apple's GPU shares it
    enough = enough_for_cpu * (1 if device.type == "cpu" else GPU_FACTOR)
    fitting = max(1, int(free * SHARE_OF_FREE_MEMORY / bytes_per_row))
    return min(enough, 1 << (fitting.bit_length() - 1))
