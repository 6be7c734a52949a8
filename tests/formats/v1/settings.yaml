version: 1
proxy: http://proxy.example.org:3128
no_proxy: example.org
ca_bundle: authority.pem
mirrors: {pypi: "https://mirror.example.org/simple", registry: mirror.example.org}
credentials: {mirror.example.org: {username: reader, password: not-a-secret}}
keep_builds: 5
