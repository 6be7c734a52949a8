{# dnf, run on a copy of the repository files, so that the site's mirror and password stay out of the image. #}

{% macro prepare() -%}
run_dnf() {
    repositories=/var/cache/cudakiln/repositories
    rm -rf "$repositories" && mkdir -p "$repositories"
    cp -r /etc/yum.repos.d/. "$repositories"
    if [ -n "${CUDAKILN_DNF_MIRROR:-}" ]; then
        find "$repositories" -iname 'rocky*.repo' -exec sed -E -i -e '/^mirrorlist=/d' \
            -e "s,^#?baseurl=https?://[^/]+/[\$]contentdir,baseurl=$CUDAKILN_DNF_MIRROR," {} +
    fi
    if [ -f /mnt/site/ca.pem ]; then set -- --setopt=sslcacert=/mnt/site/ca.pem "$@"; fi
    dnf -y --setopt=reposdir="$repositories" --setopt=cachedir=/var/cache/cudakiln/dnf \
        --setopt=logdir=/var/cache/cudakiln --setopt=install_weak_deps=False --setopt=tsflags=nodocs \
        --setopt='*.gpgcheck=1' --setopt='*.skip_if_unavailable=False' "$@"
}
{%- endmacro %}

{% macro update() -%}
# The filesystem package sets the owners of /dev, /proc and /sys, which a build without root can't do.
run_dnf upgrade --exclude=filesystem
{%- endmacro %}

{% macro install(packages, enable=[]) -%}
# --allowerasing lets curl replace the image's curl-minimal.
run_dnf install --allowerasing {% for id in enable %}--enablerepo={{ id | quote }} {% endfor %}{{ packages | map("quote") | join(" ") }}
{%- endmacro %}

{% macro add_repository(repository) -%}
install -D -m 644 /mnt/inputs/packages/{{ repository.name }}.key /etc/pki/rpm-gpg/cudakiln-{{ repository.name }}
printf '%s\n' '[{{ repository.name }}]' name={{ repository.name }} {{ ("baseurl=" ~ repository.url) | quote }} gpgcheck=1 \
    gpgkey=file:///etc/pki/rpm-gpg/cudakiln-{{ repository.name }} > /etc/yum.repos.d/cudakiln-{{ repository.name }}.repo
{%- endmacro %}

{% macro installed() -%}
rpm -qa --queryformat '%{NAME} %{EVR} %{ARCH}\n' | grep -v '^gpg-pubkey '
{%- endmacro %}

{% macro tidy() -%}
rm -rf /var/lib/dnf/history.sqlite* /var/log/dnf*.log /var/log/hawkey.log
{%- endmacro %}
