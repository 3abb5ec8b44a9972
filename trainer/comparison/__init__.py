"""`pondcast compare`: several methods on one split of a log, and the page that shows how they did."""
