"""Calls of any of Spark's functions, made from the examples in its own registry.

Most have no kernel, so these cover what the scan asks Spark for.
"""

import re
from functools import cache

# Their results differ from one run to the next, or they call the JVM's own methods.
UNREPEATABLE = re.compile(
    r"current|now|localtime|curdate|encrypt|reflect|java_method|unix_timestamp\(\)"
)
CALL = re.compile(r"> SELECT (\w+)\((.*?)\)(?: FROM VALUES .* AS tab\([\w, ]+\))?;")
SORTS = {
    "boolean": "bool",
    **dict.fromkeys(["byte", "short", "integer", "long"], "whole"),
    "decimal": "decimal",
    **dict.fromkeys(["float", "double"], "float"),
    "string": "text",
    "binary": "binary",
    "date": "date",
    **dict.fromkeys(["timestamp", "timestamp_ntz"], "time"),
}
# What may take the place of an example's argument. Integers stay small, since some are lengths.
STAND_INS = [
    (r"-?\d+", ["int({whole} % 9)"]),
    (r"-?\d*\.\d+", ["{float}", "{decimal}"]),
    (r"(?i)(date ?)?'\d{4}-\d\d-\d\d'", ["{date}"]),
    (r"(?i)(timestamp ?)?'\d{4}-\d\d-\d\d[ T].*'", ["{time}"]),
    (r"'.*'|\".*\"", ["{text}"]),
    (r"(?i)true|false", ["{bool}"]),
    (r"array\([-\d]*,.*\)", ["a.c_int", "array({whole}, 1)"]),
    (r"array\('.*\)", ["a.c_string", "split({text}, 'b')"]),
    (r"[a-z]\w*", ["{whole}", "{float}", "{text}", "{decimal}", "{bool}", "s"]),
]


def arguments_of(text):
    parts, depth = [""], 0
    for token in re.findall(r"'(?:\\.|[^'])*'|\"[^\"]*\"|.", text):
        depth += (token == "(") - (token == ")")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


@cache
def examples(spark):
    """Each function's name, whether it is an aggregate, and the arguments of one example."""
    registry, found = spark._jsparkSession.sessionState().functionRegistry(), []
    names = registry.listFunction().iterator()
    while names.hasNext():
        info = registry.lookupFunction(names.next()).get()
        if info.getGroup() not in ("generator_funcs", "window_funcs", "table_funcs"):
            for name, arguments in CALL.findall(info.getExamples()):
                if not UNREPEATABLE.search(f"{name}({arguments})") and "{" not in arguments:
                    found.append((name, info.getGroup() == "agg_funcs", arguments_of(arguments)))
    return sorted(found)


def draw(spark, random, fill, wants_aggregate):
    """A form and its sort, or None if Spark does not take it. `fill` makes SQL of a form."""
    name, _, arguments = random.choice([e for e in examples(spark) if e[1] == wants_aggregate])

    def varied(argument, is_first):
        options = next((own for shape, own in STAND_INS if re.fullmatch(shape, argument)), None)
        if "->" in argument or not argument or random.random() < (0 if is_first else 0.6):
            return argument
        if options and (wants_aggregate or random.random() < 0.6):
            return random.choice(options)
        return f"if({{bool}}, {argument}, null)"

    form = f"{name}({', '.join(varied(text, not place) for place, text in enumerate(arguments))})"
    try:
        query = spark.sql(f"select {fill(form)} from t")
    except Exception:
        return None
    if not wants_aggregate and not query._jdf.queryExecution().analyzed().deterministic():
        return None
    try:
        sort = SORTS.get(query.schema[0].dataType.typeName())
    except Exception:  # PySpark has no class for some types.
        sort = None
    return (form, sort) if sort else (f"string({form})", "text")
