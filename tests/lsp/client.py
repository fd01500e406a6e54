"""A minimal client that talks to `proofcheck lsp` over its standard streams."""

import itertools
import json
import queue
import subprocess
import sys
import threading


class Client:
    def __init__(self):
        command = [sys.executable, "-m", "proofcheck", "lsp"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.texts, self.versions, self.notifications, self.open_uris = {}, {}, [], set()
        self._messages, self._ids = queue.Queue(), itertools.count(1)
        threading.Thread(target=self._read_messages, daemon=True).start()
        self.capabilities = self.send_request("initialize", capabilities={}, processId=None)["capabilities"]
        self.send_notification("initialized")

    def _read_messages(self):
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            self._messages.put(json.loads(self.process.stdout.read(int(header.removeprefix(b"Content-Length:")))))

    def _send_message(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def send_notification(self, method, **params):
        self._send_message({"method": method, "params": None if method == "exit" else params})

    def send_request(self, method, **params):
        request_id = next(self._ids)
        self._send_message({"id": request_id, "method": method, "params": params or None})
        while (message := self._messages.get(timeout=200)).get("id") != request_id:
            self.notifications.append(message)
        return message["result"]

    def set_text(self, uri, text):
        """Open the document at `uri`, or replace its text."""
        self.texts[uri], self.versions[uri] = text, next(self._ids)
        document = {"uri": uri, "version": self.versions[uri]}
        if uri in self.open_uris:
            self.send_notification("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        else:
            self.open_uris.add(uri)
            item = document | {"languageId": "markdown", "text": text}
            self.send_notification("textDocument/didOpen", textDocument=item)

    def close_document(self, uri):
        self.open_uris.remove(uri)
        self.versions[uri] = None
        self.send_notification("textDocument/didClose", textDocument={"uri": uri})

    def wait_for_diagnostics(self, uri, predicate):
        """Return the first diagnostics for the current version of `uri` that satisfy `predicate`."""
        while True:
            params = (self.notifications.pop(0) if self.notifications else self._messages.get(timeout=200))["params"]
            is_current = (params.get("uri"), params.get("version")) == (uri, self.versions[uri])
            if is_current and predicate(params["diagnostics"]):
                return params["diagnostics"]

    def get_hover(self, uri, line, character):
        position = {"line": line, "character": character}
        hover = self.send_request("textDocument/hover", textDocument={"uri": uri}, position=position)
        return hover and hover["contents"]["value"]

    def list_actions(self, uri, diagnostic):
        parameters = {"range": diagnostic["range"], "context": {"diagnostics": [diagnostic]}}
        return self.send_request("textDocument/codeAction", textDocument={"uri": uri}, **parameters)

    def apply_action(self, action):
        for uri, edits in action["edit"]["changes"].items():
            # The protocol counts UTF-16 code units. Of two edits at one position, the first comes first in the text.
            lines = [line.encode("utf-16-le") for line in self.texts[uri].splitlines(keepends=True)]
            data = b"".join(lines)

            def get_offset(position, lines=lines):
                return sum(map(len, lines[: position["line"]])) + 2 * position["character"]

            for edit in reversed(sorted(edits, key=lambda edit: get_offset(edit["range"]["start"]))):  # noqa: C413
                start, end = map(get_offset, (edit["range"]["start"], edit["range"]["end"]))
                data = data[:start] + edit["newText"].encode("utf-16-le") + data[end:]
            self.set_text(uri, data.decode("utf-16-le"))
