import csv
import io
from contextlib import suppress
from fractions import Fraction
from random import Random

import pytest

from vsa_jax.skills import family
from vsa_jax.symbolic.rules import Declined

TABLE = "Item,Qty,Unit Price ($)\nPen,12,1.20\nPad,5,3.40\nInk,9,7.15"


def solved(name, **operands):
    copied = {key: [text] for key, text in operands.items() if text}
    return family("tables")[name].solve(copied)


def figures(cents):
    ranked, count = sorted(cents), len(cents)
    return {
        "total": Fraction(sum(cents), 100),
        "mean": Fraction(sum(cents), 100 * count),
        "median": Fraction(ranked[count // 2] + ranked[(count - 1) // 2], 200),
        "range": Fraction(ranked[-1] - ranked[0], 100),
        "largest": Fraction(ranked[-1], 100),
        "smallest": Fraction(ranked[0], 100),
        "count": count,
    }


def layouts(cells):
    rows = [[f"Week {n}", str(n * 7), cell] for n, cell in enumerate(cells, start=1)]
    rows = [["Period", "Days", "Cost"], *rows, ["Total", "", "1.00"]]
    yield {"items": ", ".join(cells)}
    yield {"pasted": "\n".join(f"{n}. Week {n}: {c}" for n, c in enumerate(cells, start=1))}
    yield {"pasted": "\n".join(["Invoice #77", "2025-03-14", *(f"Tea {c}" for c in cells)])}
    lines = [f"| {' | '.join(row)} |" for row in rows]
    yield {"pasted": "\n".join([lines[0], "|---|---|--:|", *lines[1:]]), "column": "cost"}
    for delimiter in ",;\t":
        csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
        yield {"pasted": out.getvalue(), "column": "third"}


@pytest.mark.parametrize("count", [2, 3, 9, 200])
def test_every_layout_gives_the_figures_of_whole_cents(count):
    rng = Random(count)
    cents = [rng.randrange(1, 500_000) for _ in range(count)]
    sign = rng.choice(("", "$", "€"))
    for operands in layouts([f"{sign}{own // 100:,}.{own % 100:02}" for own in cents]):
        for name, expected in figures(cents).items():
            assert solved(name, **operands).value == expected, (name, operands)


@pytest.mark.parametrize(
    ("name", "items", "expected"),
    [
        ("median", "212, 187, 240", "212"),
        ("median", "([212, 187, 240])", "212"),
        ("mode", "4 7 4 9", "4"),
        ("total", "2 kg, 500 g and 250 g", "2.75 kg"),
        ("range", "410, 385 and 460 grams", "75 grams"),
        ("total", "rent $1,200, food $310.50, bus $45", "1555.50"),
        ("mean", "10%, 20%, 45%", "25%"),
        ("mean", "$1, $2, $2", "1.67"),
        ("largest", "1/3, 0.3 or 35%", "35%"),
        ("smallest", "May 3, 2021, March 30, 2021", "March 30, 2021"),
        ("count", "rope, tent, stove, and map", "4"),
    ],
)
def test_a_list_in_a_line(name, items, expected):
    assert solved(name, items=items).text == expected


def test_the_places_asked_for_are_kept():
    assert solved("mean", items="1, 2, 2", places="two")[:3] == ("1.67", Fraction(5, 3), True)


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("- 14.50\n- 8.25\n- 31.10", "53.85"),
        ("Invoice 20417\nDate: 2025-03-14\nDesign $450.00\nHosting $89.99", "539.99"),
        ("OAK CAFE\n12 High St\nTel: 555-201-3344\nOrder 58\nTea 2.50\nBun 3.00\nThanks!", "5.50"),
        ("Receipt No. 88 - 14/03/2025 17:42\nMilk 2L 1.89\nEggs 12-pack 3.11", "5.00"),
        ("Budget 2024\nRent: 1200\nFood: 300", "1500"),
        ("Expenses for March 2024\nRent 1200\nFood 300", "1500"),
        ("March 12\nTea $2\nBun $3", "5"),
        ("Rent 2000\nFood 300", "2300"),
        ("Phone: 45\nRent: 1200.50\nGas: 20.25", "1265.75"),
        ("Jan 30\nFeb 45\nMar 5", "80"),
        ("Week 1 200\nWeek 2 300", "500"),
        ("2022: 410\n2023: 390", "800"),
        ("Invoice #101: $300\nInvoice #102: $150", "450"),
        ("Order #1 45\nOrder #2 50\nOrder #3 5", "100"),
        ("2025-03-01 Coffee 4.50\n2025-03-02 Lunch 12.00", "16.50"),
        ("3 March - taxi - £12\n4 March - hotel - £80", "92"),
        ("$12.50 lunch\n$4 bus", "16.50"),
        ("Soup 6.50\nTea 2.85\n-----\nTotal 24.25\nCash 30.00\nChange 5.75", "9.35"),
        ("Soup 6.50\nTea 2.85\nTotal: ?", "9.35"),
        ("Desk 120.00\nLamp 35.00\nSubtotal 155.00\nTax 12.40", "167.40"),
        ("Shirt $28.00\nJeans $54.00\nDiscount -$15.00", "67.00"),
        ("2 x coffee @ $3.50\nBagel 3 x $2.25 = $6.75", "13.75"),
        ("2 x Coffee 7.00\nBagel 2.25\nTotal 9.25", "9.25"),
        ("Miete: 1.250\nStrom: 80,50", "1330.5"),
        ("Mon: 8,412 steps\nTue: 10,233 steps", "18645"),
        ("- flour 2 kg\n- sugar 500 g", "2.5 kg"),
        ("No: 45\nYes: 30\nMaybe: 5", "80"),
        ("Haus 1.250.000\nAuto 20000\nRad 500", "1270500"),
        ("Invoice: AB-2041\nReceipt no. 7\nTea 2\nBun 3", "5"),
        ("Rent,1200\nFood,300", "1500"),
        ("Rent 1,200\nFood 2,300", "3500"),
        ("Item\tCost\nRent\t1200\nFood\t300", "1500"),
        ("ID,Name,Paid\n1,Al,20\n2,Bo,30", "50"),
    ],
)
def test_the_total_of_a_pasted_list(pasted, expected):
    assert solved("total", pasted=pasted).text == expected


@pytest.mark.parametrize(
    ("pasted", "column", "expected"),
    [
        *[
            (TABLE, column, "11.75")
            for column in ("price", "UNIT_PRICE", "prices", "3", "last", "C")
        ],
        (TABLE, "quantity", "26"),
        ('Sales, 2024:\nWho,Sum\n"Lee, A","1,200"\n,\n\nBo,300', "sum", "1500"),
        ("Kosten;;\nWas;Zahl;Preis\nA;1;1.200,50 €\nB;2;3,25 €", "preis", "1203.75"),
        ("Region,2022,2023\nN,1,2\nS,3,4", "2023", "6"),
        ("1,20,300\n2,30,400", "2", "50"),
        ("Name    Net pay   Age\nAl B    $1,200    30\nBo      $2,300    40", "2", "3500"),
        ("name score\nAl 3\nBo 4", "score", "7"),
        (
            "| Box | Load |\n|-|-|\n| a | 2 kg |\n| b | 500 g |\n| **Total** | **9 kg** |",
            "load",
            "2.5 kg",
        ),
        ("Price\n12\n15", "price", "27"),
    ],
)
def test_the_total_of_a_column(pasted, column, expected):
    assert solved("total", pasted=pasted, column=column).text == expected


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [("Pack:\n- rope\n- tent", "2"), ("rope\ntent\nmap", "3"), (TABLE, "3"), ("4\n5\n6", "3")],
)
def test_a_title_and_a_header_are_not_counted(pasted, expected):
    assert solved("count", pasted=pasted).text == expected


@pytest.mark.parametrize(
    "pasted",
    [
        "- hotel $210\n- train €48",
        "Hotel (EUR): 200\nTaxi (USD): 30",
        "Flour 2 kg\nMilk 1 L",
        "Rent: TBD\nFood: 300\nBus: 20",
        "Rent: 900\nFood\nBus: 20",
        "Rent $900 (unpaid)\nGas $62 (paid)",
        "Shirt $28.00\nJeans $54.00\nRefund $15.00",
        "Tea 2.00\nBun 3.00\nCash 10.00",
        "Tea 2.00\nBun 3.00\nSubtotal 5.00\nTax 0.50\nTotal 5.50",
        "Tea 2.00\nBun 3.00\nSubtotal 6.00\nTax 0.50",
        "Tea 2.00\nBun 3.00\nVAT included 0.50",
        "Tea 2.00\nBun 3.00\nFood total 5.00\nBus 1.00",
        "Tea 2.00\nBun 3.00\nTotal 5.00\nTip 1.00",
        "2 x Coffee 3.50\nBagel 2.25",
        "Coffee 2 $3.50\nBagel 3 $2.25",
        "Coffee $3.50 each\nBagel $2.25 each",
        "Tea 2 x 1.50 4.00\nBun 3.00",
        "Al 34 56\nBo 20 31",
        "Al: 34, 56\nBo: 20, 31",
        "Al: 34 - 56\nBo: 20 - 31",
        "Taxi: 10-15\nBus: 3",
        "Week 12\nMon 5\nTue 6",
        "Jan 20\nBob 30",
        "Room 120\nDinner 45.50\nBus 3.20",
        "Ad budget 2000\nRent 300\nBus 20",
        "Budget: 500\n- food 20\n- bus 5",
        "Taxi-120\nBus 30\nTea 4",
        "Run 1:30\nWalk 45\nBike 20",
        "Desk 80\nServer\nLamp 20",
        "A,TBD\nB,12\nC,30",
        "A\t-\nB\t12\nC\t30",
        "Table 12\nChair 45.00\nLamp 30.00",
        "12\n- 5\n7",
        "-12\n-5",
        "3 apples\n4 pears",
        "1\n" * 201,
        TABLE,
    ],
)
def test_a_list_that_is_not_wholly_understood_is_declined(pasted):
    with pytest.raises(Declined):
        solved("total", pasted=pasted)


@pytest.mark.parametrize(
    ("pasted", "column"),
    [
        (TABLE, "weight"),
        (TABLE, "4"),
        (TABLE, "item"),
        ("a,net price,list price\nx,1,2\ny,3,4", "price"),
        ("item,cost\nA,12\nB,\nC,30", "cost"),
        ("item,cost\nA,\nB,12\nC,30", "2"),
        ("item,cost\nA,12\nB,n/a\nC,30", "cost"),
        ("item,cost\nA,1,200\nB,30", "cost"),
        ("item,cost\nA,$12\nB,€30", "cost"),
        ("item,cost,currency\nA,12,USD\nB,30,EUR", "cost"),
        ("item,mass,in\nA,12,kg\nB,30,g", "mass"),
        ("kind,sum\ndebit,12\ncredit,30", "sum"),
        ("item;cost\nA;1.200\nB;300", "cost"),
        ("item,cost\nA,1\nB,2\nSubtotal,3\nC,4", "cost"),
        ("item,cost\nA,1\nB,2\n,3", "cost"),
        ("shop,units\nA,12\nB,30\nAll shops,42", "units"),
        ("item,cost\nA,10\nB,20\nDiscount,3", "cost"),
        ("Region,2022,2023\nN,1,2\nS,3,4", "2"),
        ("Tea: 2\nBun: 3", "drinks"),
    ],
)
def test_a_column_that_is_not_wholly_understood_is_declined(pasted, column):
    with pytest.raises(Declined):
        solved("total", pasted=pasted, column=column)


@pytest.mark.parametrize(
    ("name", "operands"),
    [
        ("mode", {"items": "2, 5, 9"}),
        ("total", {"items": "20 °C, 25 °C"}),
        ("mean", {"pasted": "Tea 2.00\nBun 3.00\nTax 0.50"}),
        ("mean", {"pasted": "Tea 2.00\nBun 3.00\nSubtotal 5.00\nShipping 4.00"}),
        ("total", {"items": "3, 4 kg and 5 g"}),
        ("total", {"items": "2.50, 3.20 and 4 cents"}),
        ("largest", {"items": "500, 750 and 1 kg"}),
        ("mean", {"pasted": "count,score\n4,1\n7,2\n3,5", "column": "score"}),
        ("mean", {"pasted": "score,frequency\n1,2\n2,3\n5,9", "column": "score"}),
        ("count", {"pasted": "order,buyer\n1,Al\n2,Bo\n3,Al", "column": "buyer"}),
        ("count", {"pasted": "- 2 x tea\n- bun"}),
        ("count", {"pasted": "Guests\nAnn\nBob"}),
        ("count", {"pasted": "- fruit\n  - fig\n  - plum"}),
        ("count", {"pasted": "name,city\nAl,Rome\nBo,Oslo"}),
    ],
)
def test_a_figure_with_no_one_meaning_is_declined(name, operands):
    with pytest.raises(Declined):
        solved(name, **operands)


def test_any_text_is_answered_or_declined():
    rng, names, answered = Random(0), sorted(family("tables")), 0
    pieces = [
        *'\n\n\n\n,,;|\t  :-"$(',
        "Total",
        "Tea ",
        "7",
        "2.50",
        "12",
        " x ",
        "kg",
        "---",
        "1. ",
    ]
    for _ in range(1500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 14)))
        operands = {rng.choice(("pasted", "pasted", "items")): text}
        with suppress(Declined):
            column = rng.choice(("", "", "2", "tea"))
            answered += bool(solved(rng.choice(names), column=column, **operands).text)
    assert answered


@pytest.mark.parametrize("name", ["Quarter", "half", "Dozen"])
def test_a_header_may_be_a_word_for_a_number(name):
    pasted = f"{name};Revenue;Cost\n1;900;120\n2;750;45"
    assert solved("total", pasted=pasted, column="Cost").value == 120 + 45


def test_a_number_in_words_does_not_make_its_row_a_header():
    assert solved("count", pasted="Ann,two\nBob,n/a\nCy,3").value == 3
