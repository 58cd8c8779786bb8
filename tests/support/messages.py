"""HTTP messages, as bytes."""


def message(first_line, body, headers=b""):
    return b"%s\r\n%sContent-Length: %d\r\n\r\n%s" % (first_line, headers, len(body), body)


def post(body, headers=b"", path=b"/predict"):
    return message(b"POST %s HTTP/1.1" % path, body, headers)


def ok(body, headers=b""):
    return message(b"HTTP/1.1 200 OK", body, headers)
