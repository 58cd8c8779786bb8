"""Prints a study's results as a Markdown table, a row as soon as it is known."""


def print_table(headers, rows):
    print(f"\n| {' | '.join(headers)} |\n|{' --- |' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
