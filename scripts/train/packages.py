"""The source packages that the Python and Java corpora are made from.

None is a project that an evaluation sample comes from.
"""

import subprocess
import sys
from pathlib import Path

PYPI = """
    CherryPy==18.10.0 Trac==1.6 ansible_core==2.19.15 astropy==8.0.3 biopython==1.88 boto==2.49.0 buildbot==4.3.0
    celery==5.7.0 cinder==29.0.0 designate==23.0.0 django_oscar==4.2.1 djangorestframework==3.18.3 docutils==0.23.2
    flask==3.1.3 gensim==4.4.0 glance==33.0.0 keystone==30.0.0 kombu==5.7.0 manila==23.0.1 matplotlib==3.11.2
    numpy==2.4.6 openstack_heat==27.0.1 paramiko==5.1.0 pylint==4.2.1 pyramid==2.1 pytest==9.2.0 requests==2.34.2
    scikit_image==0.26.0 sphinx==9.0.4 tempest==47.0.0 trove==26.0.0 webob==1.8.11 werkzeug==3.1.9
""".split()

DEBIAN = """
    android-platform-frameworks-base ant apache-log4j2 derby guava-libraries jackson-databind jakarta-jmeter jedit
    jetty9 libcommons-collections4-java libcommons-lang3-java libhibernate3-java libjfreechart-java libspring-java
    lucene8 netty openjdk-17 weka
""".split()


def python_wheels(packages: Path) -> list[Path]:
    folder = packages / "python"
    if len(list(folder.glob("*.whl"))) < len(PYPI):
        download = ["download", "--no-deps", "--only-binary", ":all:", "--dest", str(folder)]
        subprocess.run([sys.executable, "-m", "pip", *download, *PYPI], check=True)
    return sorted(folder.glob("*.whl"))


def java_archives(packages: Path) -> list[Path]:
    """Needs Debian 12 with `deb-src` lines, or the packages' .orig.tar files already in the folder."""
    folder = packages / "java"
    folder.mkdir(parents=True, exist_ok=True)
    if missing := [name for name in DEBIAN if not any(folder.glob(f"{name}_*.orig.tar.?z"))]:
        subprocess.run(["apt-get", "source", "--download-only", *missing], check=True, cwd=folder)
    return [max(folder.glob(f"{name}_*.orig.tar.?z")) for name in DEBIAN]
