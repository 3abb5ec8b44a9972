import pytest

from trainer.logs.labels import describe


@pytest.mark.parametrize(
    ("header", "role", "unit"),
    [
        *(
            (header, "do", "mg/L")
            for header in (
                "DO (mg/L)", "do_mgl", "DOmgL", "domgl", "ODO Conc mg/L", "D.O.[ppm]", "HDO mg/l", "O2 [mg/l]",
                "RDO Concentration (mg/L) (543925)", "DO Adj Conc, mg/L (LGR S/N: 20313269)", "溶解氧DO（mg/L）",
                "DISSOLVED OXYGEN MG/L", "dissolvedOxygen_mgL", "DO (mg L-1)", "Oxygen in mg/l", "ＤＯ（ｍｇ／Ｌ）",
                "Temperature compensated DO (mg/L)", "Dissolved oxygen, water, unfiltered, milligrams per liter",
            )
        ),
        *(
            (header, "do", "%")
            for header in ("ODO % sat", "DO%", "%DO", "DO_pct", "ODOsat", "DO Percent Sat, %", "溶解氧饱和度", "doSat")
        ),
        *(
            (header, "do", None)
            for header in ("do", "溶氧", "106484_00300", "Dissolved Oxygen(g/ml)", "sensor.pond_do")
        ),
        ("Oxygen (µmol/L)", "do", "µmol/L"),
        *(
            (header, "temp", "°C")
            for header in ("Temp.[°C]", "T (deg C)", "水温(℃)", "tempc", "Water.Temp.C", "ODO Temp °C")
        ),
        *((header, "temp", "°F") for header in ("Temp, °F", "Temperature (*F)", "temp_f", "TempF", "Temp (℉)")),
        ("F_Temp", "temp", None),
        ("Pond F Temp", "temp", None),
        ("AirTC_Avg", "air_temp", None),
        ("Probe A Temp", "temp", None),
        ("Air Temperature (°C)", "air_temp", "°C"),
        *((header, "ph", None) for header in ("pH", "PH", "pH (pH)", "pH units", "pH(无量纲)", "pH值")),
        ("NH4+ -N mg/L", "ammonia", "mg/L"),
        ("Sal.[psu]", "salinity", "g/kg"),
        ("Barometric Pressure (mm Hg)", "pressure", "mmHg"),
        ("Wind speed (km/h)", "wind", "km/h"),
        *((header, "pond", None) for header in ("Pond ID", "Site Name", "StationCode", "断面名称", "塘号")),
        *(
            (header, "time", None)
            for header in ("DateTimeStamp", "Date-Time (EDT)", "监测时间", "created_at", "time_utc")
        ),
    ],
)  # fmt: skip
def test_a_header_is_known_by_name_and_unit(header, role, unit):
    label = describe(header)
    assert (label.role, label.unit) == (role, unit)


@pytest.mark.parametrize(
    "header",
    [
        "QC_Flag_DO", "04_00300_cd", "DO alarm", "DO_max",
        "DO (mV)", "DO saturation (mg/L)", "BOD (mg/L)", "DOC",
        "fDOM", "CO2 (ppm)", "NO2",
        "Oxygen Partial Pressure (Torr)", "化学需氧量COD（mg/L）", "非离子氨（mg/L）", "pH mV",
        "pH[mV]", "Panel Temp", "PTemp_C", "Pressure (psi)", "Total Dissolved Solids (ppt)", "Wind direction", "T",
        "Phosphate", "Door", "Dose",
    ],
)  # fmt: skip
def test_a_lookalike_is_no_reading(header):
    assert describe(header).role is None


@pytest.mark.parametrize(
    ("role", "headers"),
    [
        ("do", ["DO before aeration", "DO (aerator on)", "DO aerator side", "After aeration DO", "Post DO"]),
        ("do", ["DO % after rain", "DO (temp compensated)", "DO at high temp", "溶氧(增氧后)", "增氧前溶氧"]),
        ("temp", ["Temp after rain", "Temp at DO probe", "Temp (DO probe)", "DO probe temperature"]),
        ("ph", ["pH after aeration", "pH post-rain"]),
        ("ammonia", ["Ammonia at pH 8", "Ammonia before aeration"]),
        ("salinity", ["Salinity after rain", "Salinity for DO"]),
        ("aeration", ["Aerator 2", "Aerator S", "Aeration at night", "Aeration when DO low"]),
        (None, ["Secchi after aeration", "pH mV before aeration", "Depth after rain"]),
    ],
)
def test_a_name_that_only_qualifies_is_not_the_quantity(role, headers):
    assert {header: describe(header).role for header in headers} == dict.fromkeys(headers, role)
