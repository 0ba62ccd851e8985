import json

from tests.support.raw import recorded
from tests.support.sealboard.commands import sealboard


def sealed(name="db"):
    found = next(each for each in recorded("healthy") if each["kind"] == "SealedSecret")
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": found["apiVersion"], "kind": "SealedSecret", "metadata": metadata, "spec": found["spec"]}


def test_one_manifest_gives_the_digest_that_stamp_writes_and_stamping_does_not_change_it():
    plain = json.dumps(sealed()).encode()
    stamped = sealboard("stamp", "-", stdin=plain)
    stamp = stamped.json["spec"]["template"]["metadata"]["annotations"]["sealboard/digest"]
    assert sealboard("digest", "-", stdin=plain).out == f"{stamp}\n"
    assert sealboard("digest", "-", stdin=stamped.out.encode()).out == f"{stamp}\n"


def test_several_manifests_give_a_line_each_with_the_name(tmp_path):
    other = sealed("mail")
    other["spec"]["template"]["type"] = "kubernetes.io/basic-auth"
    for manifest in (sealed(), other):
        (tmp_path / f"{manifest['metadata']['name']}.json").write_text(json.dumps(manifest))
    digests, names = zip(*(line.split() for line in sealboard("digest", tmp_path).out.splitlines()), strict=True)
    assert (len(set(digests)), names) == (2, ("shop/db", "shop/mail"))


def test_a_file_without_a_sealedsecret_is_an_error_and_prints_no_digest():
    done = sealboard("digest", "-", stdin=b"kind: ConfigMap\napiVersion: v1\n")
    assert (done.code, done.out) == (2, "")
