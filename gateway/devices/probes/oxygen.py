"""Correcting dissolved oxygen for salinity and altitude, exactly once."""

from gateway.core.chemistry import saturation

COLDEST, WARMEST, USUAL = -2.0, 50.0, 25.0  # °C


def corrected(measured: dict[str, float], salinity: float = 0.0, pressure_atm: float = 1.0) -> dict[str, float]:
    """Turn a probe's own mg/L and share of saturation into the mg/L of this pond. Other values pass through.

    An optical probe senses saturation, and works out mg/L from whatever salinity and pressure it has been given,
    usually none. So the truth lies between its mg/L as it stands and its mg/L corrected in full, and its saturation
    says where. No register has to be trusted, and a wrong saturation can never raise a reading above the probe's own.
    """
    values = dict(measured)
    share, own = values.pop("saturation", None), values.pop("do", None)
    if share is None and own is None:
        return values
    if own is not None and (salinity, pressure_atm) == (0, 1):
        values["do"] = round(own, 3)  # the sums below would give the same
        return values
    temp = values.get("temp")
    if temp is None or not COLDEST <= temp <= WARMEST:
        share, temp = None, USUAL  # the ratio below hardly depends on temperature; saturation does
    full = saturation(temp, salinity, pressure_atm)
    if own is not None:
        in_full = own * full / saturation(temp)
        values["do"] = round(in_full if share is None else sorted([own, in_full, share * full])[1], 3)
    elif share is not None:
        values["do"] = round(share * full, 3)
    return values
