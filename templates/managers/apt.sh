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
            # The distribution's own files alone: a PPA's address ends in /ubuntu too.
            for file in sources/base.list sources/ubuntu.sources sources/debian.sources; do
                [ -f "$file" ] || continue
                mirror=$(printf '%s\n' "$CUDAKILN_APT_MIRROR" | sed 's/[#&\]/\\&/g')
                # In a one-line source apt decodes the address twice, which would break a password.
                if [ "$file" = sources/base.list ]; then mirror=$(printf '%s\n' "$mirror" | sed 's/%/%25/g'); fi
                sed -E -i "s#https?://[^ ]+/(debian|ubuntu|ubuntu-ports)(-security)?/?( |\$)#$mirror\\2\\3#" "$file"
            done
        fi
        {
            echo 'Dir::Etc::sourcelist "/dev/null"; Dir::Etc::sourceparts "/var/cache/cudakiln/sources";'
            echo 'Dir::State::lists "/var/cache/cudakiln/lists"; Dir::Cache "/var/cache/cudakiln";'
            echo 'APT::Install-Recommends "false"; Acquire::Languages "none"; Acquire::Retries "3";'
            echo 'DPkg::Options { "--force-unsafe-io"; "--force-confold"; }; DPkg::Use-Pty "false";'
            # Without a subuid range there is no _apt user to drop to.
            echo 'APT::Sandbox::User "root";'
            # Ubuntu's image has no certificates yet.
            if [ -f /mnt/site/ca.pem ]; then echo 'Acquire::https::CAInfo "/mnt/site/ca.pem";'; fi
            if [ -f /mnt/site/apt-auth.conf ]; then
                # apt would take quotes as part of the login.
                sed -E 's/ login "(.*)" password "(.*)"$/ login \1 password \2/' /mnt/site/apt-auth.conf > auth.conf
                echo 'Dir::Etc::netrc "/var/cache/cudakiln/auth.conf";'
            fi
        } > apt.conf
    )
    apt-get -q update -o APT::Update::Error-Mode=any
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
if grep -q 'BEGIN PGP' /mnt/inputs/packages/{{ repository.name }}.key; then
    # apt reads no key that a Windows editor has saved.
    key=${key%.gpg}.asc
    LC_ALL=C sed 's/\r$//; s/^.*-----BEGIN/-----BEGIN/' /mnt/inputs/packages/{{ repository.name }}.key > "$key"
else
    install -m 644 /mnt/inputs/packages/{{ repository.name }}.key "$key"
fi
# shellcheck disable=SC2016
printf 'deb [signed-by=%s] %s\n' "$key" {{ [repository.url, repository.suite] | chain(repository.components) | join(" ") | quote }} \
    > /etc/apt/sources.list.d/cudakiln-{{ repository.name }}.list
{%- endmacro %}

{% macro installed() -%}
dpkg-query -W -f '${Package} ${Version} ${Architecture}\n'
{%- endmacro %}

{% macro owner(file) -%}
dpkg-query -S "*/$(basename {{ file }})" | sed 's/:.*//; q'
{%- endmacro %}

{% macro tidy() -%}
rm -rf /var/log/apt/* /var/log/dpkg.log /var/log/alternatives.log /var/cache/debconf/*-old /var/lib/dpkg/*-old
{%- endmacro %}
