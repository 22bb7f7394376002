"""Search GPT-2 itself, among 32 components: four billion edits, so no cube is possible.

    python examples/live_search.py

It needs the measure extra, and downloads GPT-2. Each measurement runs the model.
"""

from observerbench.measurements import open_task
from observerbench.scoring.effect.searchers import RandomMasks, Thompson

AIM = 1.73
HEADS = [f"{layer}.{head}" for layer in (8, 9) for head in range(12)]
MLPS = [f"mlp{layer}" for layer in range(4, 12)]


def main() -> None:
    opened = open_task("greater_than_gpt2").with_components([*HEADS, *MLPS])
    few = {"fit_prompts": opened.fit_prompts[::10], "test_prompts": opened.test_prompts[::4]}
    print(f"Aiming to lower the margin by {AIM}. Doing nothing loses {AIM}.")
    for observer in (Thompson, RandomMasks):
        found = opened.search(observer, AIM, measurements=20, **few)
        print(f"\n{observer.__name__} switches off {' '.join(found.switched_off) or 'nothing'}.")
        print(
            f"On test prompts its effect is {found.mean_effect:.2f}, and it loses {found.loss:.2f}."
        )


if __name__ == "__main__":
    main()
