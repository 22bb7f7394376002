"""CodeMirror for the site's editor: its pinned packages, as ES modules that need no bundler."""

import re

from .packages import Pin, npm_files

PACKAGES = """
@codemirror/autocomplete 6.20.4 40b9657b137284426bcd829cdee7dc78a748337de997a12b10b5c725f67aa0d0
@codemirror/commands 6.11.2 0855ce82cd6ee087588705c11bded0d63ee205d23c9cd85167d4c3d1c953cc49
@codemirror/lang-python 6.2.1 022a075ece066c3015dce4fbddd4d8b6f597679e756d50e697ec16cd3e5b59ca
@codemirror/language 6.13.1 e711ec28da046f6c163e777c5466d8ac805ee9ef5f51c511e8729c6789be7f83
@codemirror/state 6.7.6 91d75acc955ceeaf86af9396c11cda7694fe6222aac8427fa033d89eff5ac839
@codemirror/streamparser 6.0.0 b4888c5ab40350e7a1747d765948a8fa45cfd127c479dd4cdef8097046efe14a
@codemirror/view 6.44.3 28156da2414e4b52cf3979aa6a08ca37185776db60b42e4b1b10c6a3f98637ab
@lezer/common 1.5.7 86538f2eddc95599553ee04b6d61eb757a144d35f97a981c945e71ba02befe2f
@lezer/highlight 1.2.5 e349eec1ff4382439c1e6286ae937e0203a8349c5192e2e133863391775ac7ff
@lezer/lr 1.4.14 9be3b175622c32d1c253317cfd37eface2e3d4e8f221e93b9c2d01a7c9fcd8cd
@lezer/python 1.1.21 dc77e3ac1c0d068f79b04be1290ae7650e74e99db4bf8affd707e9ca2d999df4
@marijn/find-cluster-break 1.0.4 5d12b770b64d46632c84fcd18e1d4c09f195ed0f5dbc71f94a41f0af333eaeae
crelt 1.0.7 3542299c0278fdc26aceb2b13d31bffbcb89d7367706bbc457130e3fd103c03e
style-mod 4.1.5 c4a44844213a141da55c51a2f81d701acdb9944465328b4a2a6b9626c6d9fc39
w3c-keyname 2.2.8 05d21484026d1f2dd842c843181e391e66d60f1d5dff292d562c3f40302dab36
"""
# Where a package's module is, if not in dist/index.js.
MODULES = {
    "@marijn/find-cluster-break": "src/index.js",
    "crelt": "index.js",
    "style-mod": "src/style-mod.js",
    "w3c-keyname": "index.js",
}
_IMPORT = re.compile(r"""^((?:import|export)\b[^;'"]*\bfrom )['"]([^'"]+)['"]""", re.MULTILINE)


def editor_files() -> dict[str, bytes]:
    """Each package as one file that imports its siblings, under its own licence."""
    files = {}
    for line in PACKAGES.strip().splitlines():
        pin = Pin(*line.split())
        module = MODULES.get(pin.name, "dist/index.js")
        licence, source = (data.decode() for data in npm_files(pin, ["LICENSE", module]).values())
        source = _IMPORT.sub(lambda found: f'{found[1]}"./{_file_name(found[2])}"', source)
        files[_file_name(pin.name)] = f"/*\n{licence}*/\n{source}".encode()
    return files


def _file_name(package: str) -> str:
    return package.removeprefix("@").replace("/", "-") + ".js"
