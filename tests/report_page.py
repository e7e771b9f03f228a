"""A report, taken apart."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

MARKUP = "</pre><u id='mine'>&amp; $5 \\nope$ 日本語\x07"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))
        sources = [link.partition(",")[2] for link in self.links if link.startswith("data:")]
        self.pictures = [ElementTree.fromstring(base64.b64decode(source)) for source in sources]
        self.drawn = "\n".join(text for picture in self.pictures for text in picture.itertext())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data
