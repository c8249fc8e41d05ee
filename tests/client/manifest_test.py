"""submit --manifest, with files as spreadsheets and people save them."""

import unittest

from client.mock import ClientTest

PLAIN = "file,device,build,ram\nin/a.prof,Zoë,b/1:2,low\nin/b.prof,007,b/1:2,\n"
WANTED = {
    "a": {"device": "Zoë", "build": "b/1:2", "label": ["ram=low"]},
    "b": {"device": "007", "build": "b/1:2"},
}


def each_line(change):
    return "".join(change(line) + "\n" for line in PLAIN.splitlines())


class Manifest(ClientTest):
    def submit(self, content, *options, status=0):
        self.write("lab/in/a.prof", "a")
        self.write("lab/in/b.prof", "b")
        self.write("lab/list.csv", content)
        self.server.requests.clear()
        return self.client("submit", "--manifest", "lab/list.csv", *options, status=status)

    def test_every_form_gives_the_same_uploads(self):
        forms = {
            "plain": PLAIN,
            "Excel's UTF-8": "\ufeff" + PLAIN.replace("\n", "\r\n"),
            "carriage returns": PLAIN.replace("\n", "\r"),
            "no last newline": PLAIN.rstrip(),
            "semicolons": PLAIN.replace(",", ";"),
            "declared separator": "sep=;\n" + PLAIN.replace(",", ";"),
            "declared tab": "sep=\t\n" + PLAIN.replace(",", "\t"),
            "declared separator beyond ASCII": "sep=\u00eb\n" + PLAIN,
            "tabs": PLAIN.replace(",", "\t"),
            "blanks": PLAIN.replace(",", "\u00a0 , "),
            "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
            "title": "Lab archive,,,\n,,,\n" + PLAIN,
            "empty rows": PLAIN.replace("\n", "\n,,,\n\n"),
            "empty columns": each_line(lambda line: f",{line},,"),
            "other order": each_line(lambda line: ",".join(line.split(",")[::-1])),
            "capitals": PLAIN.replace("file,device,build,ram", "File,DEVICE,Build,RAM"),
            "backslashes": PLAIN.replace("in/", "in\\"),
            "joined files": PLAIN.replace("in/b", "file,device,build,ram\nin/b"),
        }
        for name, content in forms.items():
            with self.subTest(name):
                self.submit(content)
                self.assertEqual(self.uploads(), WANTED)

    def test_options_fill_what_a_row_leaves_out(self):
        content = 'file,labels\nin/a.prof,"ram=low; model=Pixel 7"\nin/b.prof,\n'
        done = self.submit(content, "--build", "b", "--device-from-name", "--label", "ram=high")
        self.assertIn("Labelled by ram, model.", done.stdout)
        self.assertEqual(
            self.uploads(),
            {
                "a": {"device": "a", "build": "b", "label": ["ram=low", "model=Pixel 7"]},
                "b": {"device": "b", "build": "b", "label": ["ram=high"]},
            },
        )

    def test_a_fault_is_named_and_nothing_is_sent(self):
        faults = {
            "line 4: lab/in/c.prof: No such file": PLAIN + "in/c.prof,c,b\n",
            "line 4: the device is missing": PLAIN + "in/a.prof,,b\n",
            "line 4: the build is missing": PLAIN + "in/a.prof,c\n",
            "line 4: the file is missing": PLAIN + ",c,b\n",
            "line 4: a quote is never closed": PLAIN + 'in/a.prof,"c,b\n',
            "line 4: 'x' is in a column that has no name": PLAIN + "in/a.prof,c,b,low,x\n",
            "line 3: the device '3.52099E+14' was rounded": PLAIN.replace("007", "3.52099E+14"),
            "line 1: two columns are named 'build'": PLAIN.replace("ram", "Build"),
            "line 2: the text is not UTF-8": PLAIN.encode("cp1252"),
            "UTF-16": PLAIN.encode("utf-16"),
            "workbook": b"PK\3\4",
            "no header row": PLAIN.replace("file", "path"),
            "no rows": "file,device,build\n",
            "2 rows are wrong": PLAIN.replace("in/", "out/"),
        }
        for message, content in faults.items():
            with self.subTest(message):
                self.assertIn(message, self.submit(content, status=1).stderr)
                self.assertEqual(self.server.requests, [])


if __name__ == "__main__":
    unittest.main()
