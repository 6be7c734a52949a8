{# apt, with its lists, its downloads and the site's settings kept out of the image's own configuration. #}

{# Run again before each use of apt in the spec's commands, which may have added a source. #}
{% macro configure() -%}
configure_apt() (
    mkdir -p /var/cache/cudakiln && cd /var/cache/cudakiln
    rm -rf sources && mkdir -p lists/partial archives/partial sources
    cp -RL /etc/apt/sources.list.d/. sources/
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
        echo 'Acquire::Languages "none"; Acquire::Retries "3";'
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
{%- endmacro %}

{% macro prepare() -%}
export DEBIAN_FRONTEND=noninteractive APT_CONFIG=/var/cache/cudakiln/apt.conf
{{ configure() }}
refresh() {
    configure_apt
    apt-get -q update -o APT::Update::Error-Mode=any
}
{%- endmacro %}

{% macro update() -%}
[ -f "$APT_CONFIG" ] || refresh
apt-get -qy --no-install-recommends upgrade
{%- endmacro %}

{% macro install(packages, enable=[]) -%}
[ -f "$APT_CONFIG" ] || refresh
apt-get -qy --no-install-recommends install {{ packages | map("quote") | join(" ") }}
{%- endmacro %}

{# Put apt, set up as above, first on the PATH of the spec's commands. `tidy` removes it. #}
{% macro for_commands() -%}
{% import "managers/wrappers.sh" as wrappers %}
export DEBIAN_FRONTEND=noninteractive APT_CONFIG=/var/cache/cudakiln/apt.conf
{{ configure() }}
configure_apt
{% call wrappers.install(["apt-get", "apt"]) %}
{{ configure() }}
configure_apt
# The image has no package lists, so an install with no update before it would find nothing.
case " $* " in
    *" update "*) ;;
    *" install "*) ls /var/cache/cudakiln/lists/*Packages* > /dev/null 2>&1 || /usr/bin/apt-get -q update ;;
esac
exec "/usr/bin/${0##*/}" "$@"
{%- endcall +%}
{# These write to the image's own sources, which our configuration would hide from them. #}
{% call wrappers.install(["add-apt-repository", "apt-add-repository"]) %}
APT_CONFIG='' "/usr/bin/${0##*/}" --no-update "$@"
apt-get -q update
{%- endcall +%}
{{ wrappers.finish() }}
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
dpkg-query -W -f '${db:Status-Status} ${Package} ${Version} ${Architecture}\n' | sed -E '/^(config-files|not-installed) /d; s/^[^ ]+ //'
{%- endmacro %}

{% macro owner(file) -%}
dpkg-query -S "*/$(basename {{ file }})" | sed 's/:.*//; q'
{%- endmacro %}

{% macro tidy() -%}
rm -rf /var/log/apt/* /var/log/dpkg.log /var/log/alternatives.log /var/cache/debconf/*-old /var/lib/dpkg/*-old
{%- endmacro %}
