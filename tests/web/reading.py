"""Reads a response as a browser would: as elements and their text."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

_VOID = {"img", "input", "link", "meta", "br"}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree, self.open = TreeBuilder(), []
        self.tree.start("document", {})

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in _VOID:
            self.tree.end(tag)
        else:
            self.open.append(tag)

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self.open.pop() == tag, f"</{tag}> closes something else at line {self.getpos()[0]}"
            self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


class Page:
    def __init__(self, response, status=200):
        assert response.status_code == status
        parser = _Parser()
        parser.feed(response.content.decode())
        assert parser.open == []
        self.root = parser.tree.end("document")

    def find(self, id):
        return self.root.find(f".//*[@id='{id}']")

    def text(self, id="page"):
        element = self.find(id)
        assert element is not None, f"the page has no #{id}"
        return text_of(element)

    def having(self, css_class, within="page"):
        return [each for each in self.find(within).iter() if css_class in each.get("class", "").split()]

    def links(self, within="page"):
        return {text_of(link): link.get("href") for link in self.find(within).iter("a")}

    def fields(self, form):
        return {field.get("name"): field.get("value") for field in self.find(form).iter("input") if field.get("name")}


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def detail_path(namespace, name="db", cluster="prod"):
    return f"/clusters/{cluster}/sealedsecrets/{namespace}/{name}"
