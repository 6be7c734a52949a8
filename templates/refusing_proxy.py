# What a build downloads is in no lock. Tools are sent to a proxy that notes each request and refuses it, so a package
# that only hoped for a prebuilt file compiles, and one that can't do without says what it wanted.
import os
import re
import socketserver
import subprocess
import sys
import threading

archive, *command = sys.argv[1:]
wanted = []


class Refuser(socketserver.StreamRequestHandler):
    def handle(self):
        words = self.rfile.readline(8192).decode(errors="replace").split()
        # The host alone, as a login or a query may hold a token.
        wanted.extend(re.sub(r"^\w+://|[^/]*@", "", word).split("/")[0] for word in words[1:2])
        while self.rfile.readline(8192).strip():
            pass
        self.wfile.write(b"HTTP/1.1 403 Not in the lock\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refuser)
server.daemon_threads = True
threading.Thread(target=server.serve_forever, daemon=True).start()
variables = dict(os.environ, no_proxy="", NO_PROXY="", GIT_ALLOW_PROTOCOL="file:http:https")
for name in ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy"):
    variables[name] = variables[name.upper()] = f"http://127.0.0.1:{server.server_address[1]}"
code = subprocess.call(command, env=variables, stdin=subprocess.DEVNULL)

package = re.sub(r"(-\d.*|\.tar.*|\.tgz|\.zip)$", "", os.path.basename(archive))
hosts = ", ".join(dict.fromkeys(wanted))
if wanted and code:
    print(f"The build of {package} needs a download that is in no lock, from {hosts}.", file=sys.stderr)
elif wanted:
    print(f"{package} asked {hosts} for a file, was refused, and was built without it.", file=sys.stderr)
sys.exit(1 if code else 0)
