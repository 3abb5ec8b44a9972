"""The operator's end of many farms: their broker, one page for all, and calls when a farm needs one."""
