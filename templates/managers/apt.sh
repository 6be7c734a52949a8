{# apt, with its lists, its downloads and the site's settings kept out of the image's own configuration. #}

{% macro prepare() -%}
export DEBIAN_FRONTEND=noninteractive APT_CONFIG=/var/cache/cudakiln/apt.conf
refresh() {
    (
        mkdir -p /var/cache/cudakiln && cd /var/cache/cudakiln
        mkdir -p lists/partial archives/partial sources
        cp -r /etc/apt/sources.list.d/. sources/
        if [ -f /etc/apt/sources.list ]; then cp /etc/apt/sources.list sources/base.list; fi
        if [ -n "${CUDAKILN_APT_MIRROR:-}" ]; then
            find sources -type f ! -name 'cudakiln-*' -exec sed -E -i \
                "s#https?://[^ ]+/(debian|ubuntu|ubuntu-ports)(-security)?/?( |\$)#$CUDAKILN_APT_MIRROR\\2\\3#" {} +
        fi
        {
            echo 'Dir::Etc::sourcelist "/dev/null"; Dir::Etc::sourceparts "/var/cache/cudakiln/sources";'
            echo 'Dir::State::lists "/var/cache/cudakiln/lists"; Dir::Cache "/var/cache/cudakiln";'
            echo 'APT::Install-Recommends "false"; Acquire::Languages "none"; Acquire::Retries "3";'
            echo 'DPkg::Options:: "--force-unsafe-io"; DPkg::Use-Pty "false";'
            # Without a subuid range there is no _apt user to drop to.
            echo 'APT::Sandbox::User "root";'
            # Ubuntu's image has no certificates yet.
            if [ -f /mnt/site/ca.pem ]; then echo 'Acquire::https::CAInfo "/mnt/site/ca.pem";'; fi
            if [ -f /mnt/site/apt-auth.conf ]; then echo 'Dir::Etc::netrc "/mnt/site/apt-auth.conf";'; fi
        } > apt.conf
    )
    apt-get -q update --error-on=any
}
{%- endmacro %}

{% macro update() -%}
[ -f "$APT_CONFIG" ] || refresh
apt-get -qy upgrade
{%- endmacro %}

{% macro install(packages, enable=[]) -%}
[ -f "$APT_CONFIG" ] || refresh
apt-get -qy install {{ packages | map("quote") | join(" ") }}
{%- endmacro %}

{% macro add_repository(repository) -%}
key=/usr/share/keyrings/cudakiln-{{ repository.name }}.gpg
if grep -q 'BEGIN PGP' /mnt/inputs/packages/{{ repository.name }}.key; then key=${key%.gpg}.asc; fi
install -m 644 /mnt/inputs/packages/{{ repository.name }}.key "$key"
printf 'deb [signed-by=%s] %s\n' "$key" {{ [repository.url, repository.suite] | chain(repository.components) | join(" ") | quote }} \
    > /etc/apt/sources.list.d/cudakiln-{{ repository.name }}.list
{%- endmacro %}

{% macro installed() -%}
dpkg-query -W -f '${Package} ${Version} ${Architecture}\n'
{%- endmacro %}

{% macro tidy() -%}
rm -rf /var/log/apt/* /var/log/dpkg.log /var/log/alternatives.log /var/cache/debconf/*-old /var/lib/dpkg/*-old
{%- endmacro %}
