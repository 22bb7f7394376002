"""Write the example tables for `observerbench measure effects`.

    python examples/make_prompts.py

It needs GPT-2's tokenizer, to keep only the years that it reads as a century and two more digits.
"""

import csv
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

SUBJECTS = (
    "key book letter car picture student teacher doctor farmer pilot driver writer "
    "lamp bottle ticket camera painting singer lawyer nurse horse bird chair flower"
)
PLACES = ("near the window", "behind the house", "in the garden", "by the door", "at the station")
VERBS = (("is", "are"), ("was", "were"), ("has", "have"))
EVENTS = (
    "war siege voyage dispute reign famine alliance rebellion feud campaign "
    "journey expedition truce plague revolt conflict"
)
CAPITALS = (
    "France: Paris, Germany: Berlin, Italy: Rome, Spain: Madrid, Portugal: Lisbon, "
    "Greece: Athens, Poland: Warsaw, Austria: Vienna, Hungary: Budapest, Norway: Oslo, "
    "Sweden: Stockholm, Finland: Helsinki, Denmark: Copenhagen, Ireland: Dublin, "
    "Belgium: Brussels, Romania: Bucharest, Bulgaria: Sofia, Serbia: Belgrade, Croatia: Zagreb, "
    "Slovenia: Ljubljana, Slovakia: Bratislava, Estonia: Tallinn, Latvia: Riga, "
    "Lithuania: Vilnius, Iceland: Reykjavik, Albania: Tirana, Belarus: Minsk, Russia: Moscow, "
    "Turkey: Ankara, the United Kingdom: London, Japan: Tokyo, China: Beijing, India: New Delhi, "
    "Pakistan: Islamabad, Bangladesh: Dhaka, Nepal: Kathmandu, Thailand: Bangkok, Vietnam: Hanoi, "
    "Cambodia: Phnom Penh, Malaysia: Kuala Lumpur, the Philippines: Manila, South Korea: Seoul, "
    "Mongolia: Ulaanbaatar, Uzbekistan: Tashkent, Iran: Tehran, Iraq: Baghdad, "
    "Saudi Arabia: Riyadh, Jordan: Amman, Lebanon: Beirut, Qatar: Doha, Egypt: Cairo, "
    "Morocco: Rabat, Algeria: Algiers, Kenya: Nairobi, Ethiopia: Addis Ababa, Nigeria: Abuja, "
    "Ghana: Accra, Senegal: Dakar, Uganda: Kampala, Zimbabwe: Harare, Canada: Ottawa, "
    "Cuba: Havana, Costa Rica: San José, Peru: Lima, Chile: Santiago, Argentina: Buenos Aires, "
    "Colombia: Bogotá, Venezuela: Caracas, Uruguay: Montevideo, Ecuador: Quito, "
    "Australia: Canberra, New Zealand: Wellington"
)


def agreement() -> list[dict[str, str]]:
    """A verb agrees with its subject, whatever stands between. The counterfactual has the other
    number. Each subject is a group, so the test is on new ones."""
    random, rows = np.random.default_rng(0), []
    for subject in SUBJECTS.split():
        for place in random.choice(PLACES, 3, replace=False):
            texts, verbs = (
                (f"The {subject} {place}", f"The {subject}s {place}"),
                random.choice(VERBS),
            )
            for this, other in ((0, 1), (1, 0)):
                rows.append(
                    {
                        "prompt": texts[this],
                        "answer": verbs[this],
                        "wrong_answer": verbs[other],
                        "counterfactual": texts[other],
                        "group": subject,
                    }
                )
    return rows


def capitals() -> list[dict[str, str]]:
    """A country's capital, of however many tokens. The wrong answer is the capital of another
    country, and the counterfactual asks about that one."""
    pairs = np.random.default_rng(0).permutation([one.split(": ") for one in CAPITALS.split(", ")])
    text = "The capital of {} is the city of"
    return [
        {
            "prompt": text.format(country),
            "answer": capital,
            "wrong_answer": other_capital,
            "counterfactual": text.format(other),
        }
        for (country, capital), (other, other_capital) in zip(
            pairs, np.roll(pairs, 1, 0), strict=True
        )
    ]


def greater_than() -> list[dict[str, str]]:
    """An event ends after it starts: the answer is 2 to 10 years later, the wrong answer as many
    earlier. The counterfactual starts in year 01. Of 64 start years, 24 are for fitting."""
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")

    def splits_cleanly(century: int, year: int) -> bool:
        return list(tokenizer.tokenize(f" {century}{year:02d}")) == [f"Ġ{century}", f"{year:02d}"]

    random, rows = np.random.default_rng(0), []
    centuries = {
        year: [one for one in range(11, 18) if splits_cleanly(one, year) and splits_cleanly(one, 1)]
        for year in range(12, 90)
    }
    years = random.choice([year for year in centuries if centuries[year]], 64, replace=False)
    for number, year in enumerate(years):
        for event in random.choice(EVENTS.split(), 5, replace=False):
            century, gap = random.choice(centuries[year]), random.integers(2, 11)
            text = f"The {event} lasted from the year {century}{{:02d}} to the year {century}"
            rows.append(
                {
                    "prompt": text.format(year),
                    "answer": f"{year + gap:02d}",
                    "wrong_answer": f"{year - gap:02d}",
                    "counterfactual": text.format(1),
                    "group": f"year_{year}",
                    "split": "fit" if number < 24 else "test",
                }
            )
    return rows


if __name__ == "__main__":
    for make in (agreement, capitals, greater_than):
        table = make()
        with (
            Path(__file__)
            .with_name(f"{make.__name__}.csv")
            .open("w", newline="", encoding="utf-8") as file
        ):
            writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(table)
