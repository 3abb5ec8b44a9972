"""`pondcast init --from`, on lists of ponds as people keep them."""

import os
import random
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner
from openpyxl import Workbook

from gateway.commands.init import init
from gateway.config.reader import read_config
from gateway.core.errors import InputError
from tests.rig.programs import pondcast

CLEAN = "Pond,Species,Area (ha),Salinity,Aerators,HP each\nPiñas 1,camarón,1.25,15,2,2\nB2,Rohu,0.5,0,1,1.5\n"
ON_A_PI = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "python_calamine", "rich", "trainer", "simulator"]))
from gateway.cli import main
main()
"""


@pytest.fixture
def written(tmp_path):
    def write(content, *options):
        sheet, path = tmp_path / "ponds.csv", tmp_path / "farm.toml"
        sheet.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.unlink(missing_ok=True)
        arguments = [str(path), "--from", str(sheet), "--normally-closed", *options]
        write.said = CliRunner().invoke(init, arguments, catch_exceptions=False).output
        return read_config(path).ponds

    return write


@pytest.mark.parametrize("relay", ["tasmota", "modbus"])
def test_fourteen_ponds_with_forty_aerators_take_about_a_hundred_lines_also_on_a_pi(relay, tmp_path):
    rows = "".join(f"A{n},Vannamei,{1 + n / 4},5,15,{3 if n <= 12 else 2},2\n" for n in range(1, 15))
    (tmp_path / "p.csv").write_text("Pond,Species,Acres,Depth (ft),Salinity (ppt),No. of aerators,HP\n" + rows)
    command = [sys.executable, "-c", ON_A_PI, "init", "--from", "p.csv", "--normally-closed", "--relay", relay]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "14 ponds and 40 aerators" in result.stdout, result.stderr
    assert "'HP' was read as the power of one aerator" in result.stdout
    lines = (tmp_path / "farm.toml").read_text().splitlines()
    assert len([line for line in lines if line and not line.startswith("#")]) <= 100
    ponds = read_config(tmp_path / "farm.toml").ponds
    assert (ponds[3].area_ha, ponds[3].depth_m, ponds[3].aerators[2].kw) == pytest.approx((0.8094, 1.524, 1.4914), 1e-3)
    assert [pond.probes[0].address for pond in ponds] == list(range(11, 25))
    assert len({(each.topic, each.address, each.channel) for pond in ponds for each in pond.aerators}) == 40


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace("\n", "\r\n").encode(encoding) for encoding in ("utf-8-sig", "cp1252")),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Ponds,,\nSeason: 2027,,\n,,\n" + CLEAN + ",,\nTotal,,1.75,,3,\n\nAsk Ravi\n",
        "".join(f",{line},\n" for line in CLEAN.splitlines()),
        "Estanque,Especie,Área,Salinidad,Aireadores\n,,m²,‰,\n"
        'Piñas 1,Camarón,"12,500",15,2 x 2 HP\nB2,rohu + tilapia,5.000,-,1.5hp × 1\n',
        "S.No,POND NAME,Culture,Size,Salinity %,Paddle wheels,Total HP\n"
        "1,Piñas 1,L. vannamei,1.25 ha,1.5,2 nos,4\n2,B2,catla,7.5 mu,,1.0,1.5 HP\n",
        "Pond,Species,Ha,Salinity,Aerators,HP each\nPiñas 1,Shrimp (SPF),1¼,15,2,2\nB2,Carp (rohu),1/2,Nil,1,1 1/2\n",
        "Pond,Species,Ha,Depth (m),Salinity,Aerator name,Power\nPiñas 1,camarón,1-1/4 ha,nil,15,aerator-1,2 HP\n"
        '"""",-do-,〃,nil,ditto,aerator-2,""""\nB2,Rohu,½,none,0,aerator-1,1½ HP\n',
        "Pond,Species,Ha,Salinity,Aerator,Power\n"
        "Piñas 1,camarón,1.25,15,aerator-1,2 HP\n,,,,aerator-2,2 HP\nB2,Rohu,0.5,0,aerator-1,1.5 HP\n",
    ],
)
def test_a_list_as_people_save_it_gives_the_same_farm(written, content):
    assert written(content) == written(CLEAN)
    assert "Piñas 1: shrimp, 1.25 ha, 1.2 m deep, salinity 15, 2 aerators of 1.49 kW" in written.said


def test_names_stay_text_and_nothing_is_inherited_that_a_pond_does_not_have(written):
    chinese = "池塘,品种,面积(亩),水深(米),增氧机\n北塘,罗非鱼,15,2,2\n南塘,罗非鱼,,2,1\n东塘,草鱼,3,,0\n".encode("gbk")
    assert [(pond.name, pond.area_ha, pond.depth_m, len(pond.aerators)) for pond in written(chinese)] == [
        ("北塘", 1, 2, 2),
        ("南塘", None, 2, 1),
        ("东塘", 0.2, 1.2, 0),
    ]
    ponds = written('Pond,Aerators\nPond #1,1x3kW + 1x1 HP\n"a"" = $b {name}",1\nroë nîbö,1\n', "--species", "bass")
    assert [pond.name for pond in ponds] == ["Pond 1", 'a" = $b {name}', "roë nîbö"]
    assert [aerator.kw for pond in ponds for aerator in pond.aerators] == [3, 0.7457, None, None]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Area (ha)", "Area", "line 2: the area '1.25' has no unit; add ha, acres or m2"),
        ("1.25", "12500", "line 2: the area '12500' is hard to believe"),
        ("1.25", "1,25", "line 2: it has more cells than headings"),
        (",15,", ",10-15,", "line 2: the salinity '10-15' is not one number"),
        (",15,", ",3/4,", "line 2: the salinity '3/4' is not one number"),
        ("1.25", "-do-", "line 2: the area '-do-' is not one number"),
        ("Rohu", "", "line 3: the pond 'B2' has no species"),
        ("Rohu", "cod", "line 3: the species 'cod' is unknown; choose from"),
        ("B2", "PIÑAS 1", "line 3: the pond 'PIÑAS 1' is listed twice"),
        ("B2", "", "line 3: it names no pond"),
        (",1,1.5", ",,1.5", "line 3: it gives a power, but no number of aerators"),
        (",1,1.5", ",99999,1.5", "is not 0 to 64 aerators"),
        ("Salinity", "Acres", "'Area (ha)' and 'Acres' say the same thing"),
        ("Pond,", "Where,", "no row of headings with a column for the pond"),
        ("B2", "B" * 61, "Nothing was written"),
        ("B2", "".join(f"{n},bass\n" for n in range(600)), "500 ponds at most"),
        ("B2", "x" * 2_000_000, "over 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_unclear_is_named_and_nothing_is_written(written, tmp_path, old, new, words):
    with pytest.raises(InputError) as error:
        written(CLEAN.replace(old, new, 1))
    assert words in str(error.value)
    assert not (tmp_path / "farm.toml").exists()


def test_every_unclear_cell_is_named_at_once_up_to_a_limit(written):
    with pytest.raises(InputError) as error:
        written("Pond,Species,Ha,Aerators\na,cod,4-5,many\nb,Tilapia (GIFT),1,2 x 1 1/2 HP\nc,bass,1,5,2\n,bass,1,1\n")
    assert re.findall(r"line (\d)", str(error.value)) == list("22245")
    with pytest.raises(InputError, match="There are more") as error:
        written("Pond,Species\n" + "a,cod\n" * 400)
    assert len(str(error.value).splitlines()) == 21


def test_a_workbook_is_told_what_it_needs(tmp_path):
    Workbook().save(tmp_path / "ponds.xlsx")
    result = pondcast("init", "--from", "ponds.xlsx", cwd=tmp_path)
    assert (result.returncode, "save that as 'CSV UTF-8'" in result.stderr) == (2, True)


def test_what_has_no_safe_default_is_asked_for_or_keeps_the_farm_from_running(tmp_path):
    (tmp_path / "p.csv").write_text("Pond,Species,Aerators\nsea,monodon,1\nfresh,rohu,1\n")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"22\ny\n")
    asked = pondcast("init", "asked.toml", "--from", "p.csv", cwd=tmp_path, stdin=terminal, timeout=120)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    ponds = read_config(tmp_path / "asked.toml").ponds
    assert [(pond.salinity, pond.aerators[0].normally_closed) for pond in ponds] == [(22, True), (0, True)]
    assert "refused" not in asked.stdout
    assert pondcast("init", "--from", "p.csv", cwd=tmp_path, stdin=subprocess.DEVNULL).stdout.count("refused") == 2
    with pytest.raises(InputError, match=r"wiring of aerator.*salinity of pond 'sea' is"):
        read_config(tmp_path / "farm.toml")


def test_no_list_earns_a_traceback(written):
    noise, farms = random.Random(1), 0
    pieces = [
        '"',
        ",",
        "\n",
        ";",
        "",
        "\0",
        "x",
        "0",
        ".",
        " x ",
        "+",
        "²",
        "٣",
        "Total",
        "HP",
        "\x7f",
        "\\",
        "1e9",
        "#",
    ]
    for _ in range(300):
        at = noise.randrange(len(CLEAN))
        with suppress(InputError):
            farms += bool(written(CLEAN[:at] + noise.choice(pieces) + CLEAN[at + noise.randrange(3) :]))
    assert 30 < farms < 270
