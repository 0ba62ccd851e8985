import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.kube.redact.sealed_secret.gotemplate import read_template


@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ("plain .a text }}", ""),
        ("{{ .a }}:{{.b}}", "a b"),
        ("{{- .a -}}\n{{- .b\n-}}", "a b"),
        ('{{ index . "tls.key" }}{{ index $ `b-c` }}{{ "d" | index . }}', "b-c d tls.key"),
        ('{{ printf "%s:%s" .a (.b | upper) | b64enc }}', "a b"),
        ('{{ "}} {{ .a }}" }}{{/* .b }} */}}{{- /* .c */ -}}', ""),
        ('{{ .a | default "x" }}{{ default "x" .b }}{{ or .c "x" }}{{ coalesce .d .e }}', ""),
        ('{{ index . "a" | default "x" | quote }}{{ .b }}', "b"),
        ('{{ printf "%s%s" .a (default "x" .b) }}', "a"),
        ("{{ if .a }}{{ .a }}{{ .b }}{{ end }}", ""),
        ("{{ if .sealed }}{{ .a }}{{ else }}{{ .b }}{{ end }}", "a"),
        ("{{ if .sealed }}x{{ else if .a }}x{{ else }}{{ .b }}{{ end }}", ""),
        ('{{ if eq .sealed "x" }}{{ .a }}{{ else }}{{ .b }}{{ end }}', ""),
        ("{{ if .a }}x{{ end }}{{ .a }}", "a"),
        ("{{ if .a }}{{ .a }}{{ else if .b }}{{ .b }}{{ else }}{{ .c }}{{ end }}", "c"),
        ('{{ if hasKey . "a" }}{{ index . "a" }}{{ end }}', ""),
        ("{{ with .a }}{{ . }}{{ .Len }}{{ $.b }}{{ else }}{{ .c }}{{ end }}", "c"),
        ("{{ with .sealed }}{{ .Len }}{{ $.b }}{{ end }}", "b"),
        ("{{ with . }}{{ .a }}{{ end }}", "a"),
        ("{{ range $k, $v := . }}{{ $k }}={{ $v.x }}{{ .y }}{{ $.a }}{{ end }}", "a"),
        ("{{ $all := . }}{{ $all.a }}{{ $b := .b }}{{ $b }}", "a b"),
        ('{{ $a := .a }}{{ $a | default "x" }}{{ $b := .b }}{{ if $b }}{{ $b }}{{ end }}', ""),
        ('{{ $a := .a }}{{ if not $a }}{{ $a = "x" }}{{ end }}{{ $a }}', ""),
        ('{{ define "t" }}{{ .x }}{{ end }}{{ template "t" .a }}', ""),
        ("{{ (fromJson .a).user }}{{ (.b | fromJson).x.y }}{{ 1.5 }}", "a b"),
    ],
)
def test_only_items_used_without_a_guard_are_inputs(text, inputs):
    reading = read_template(text, ["sealed"])
    assert (reading.parses, reading.inputs) == (True, tuple(inputs.split()))


@pytest.mark.parametrize("text", ["{{ .a", "{{ if .a }}x", "{{ end }}", "{{ (.a }}", "{{ .a) }}", "{{ }}", '{{ "a }}'])
def test_a_template_that_go_would_refuse_is_marked(text):
    assert not read_template(text).parses


@pytest.mark.parametrize(
    ("text", "random", "sprig"),
    [
        ("{{ randAlphaNum 8 }}", True, True),
        ('{{ htpasswd "u" .a }}', True, True),
        ("{{ .a | b64enc }}", False, True),
        ('{{ printf "now" .now | urlquery }} now', False, False),
    ],
)
def test_random_and_sprig_functions_are_noticed(text, random, sprig):
    reading = read_template(text)
    assert (reading.random, reading.sprig) == (random, sprig)


PIECES = [
    "{{",
    "}}",
    "(",
    ")",
    "|",
    "if ",
    "else ",
    "end",
    "range ",
    "$x",
    ":=",
    "=",
    '"',
    "`",
    ".a",
    " ",
    "/*",
    "*/",
    ",",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_read(text):
    assert all(name.isidentifier() for name in read_template(text).inputs)


def test_endless_nesting_is_refused():
    assert not read_template("{{" + "(" * 100_000 + "}}").parses
