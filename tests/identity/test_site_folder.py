import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509

from ospace.identity import site as site_module
from ospace.identity.credentials import Identity, Secret
from ospace.identity.site import Site, change_settings, enroll, init_site, revoke
from ospace.records.errors import InputError


@pytest.fixture
def folder(tmp_path):
    init_site(tmp_path / "site", {"zone": "hall"})
    enroll(tmp_path / "site", ["ana", "bo"])
    return tmp_path / "site"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_secret_files_are_their_owners_alone(folder):
    ana = Identity.load(folder / "ana.identity")
    ana.told(revoke(folder, "bo").signed_notice).keep_notice()
    secrets = [path for path in folder.iterdir() if path.stat().st_size]
    assert len(secrets) == 4
    assert {path.stat().st_mode & 0o777 for path in secrets} == {0o600}
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (init_site, "already exists"),
        (lambda folder: enroll(folder, ["cy", "ANA"]), "already enrolled"),
        (lambda folder: enroll(folder, ["Zoë", "Zoe\u0308"]), "already enrolled"),
        (lambda folder: enroll(folder, ["cy", "kept"]), "not a revoked identity"),
        (lambda folder: enroll(folder, ["cy", "😀" * 64]), "too long"),
        (lambda folder: enroll(folder, ["cy", "\x1b[2J"]), "control character"),
        (lambda folder: enroll(folder, list(map(str, range(4_999)))), "5,000 devices"),
        (lambda folder: revoke(folder, "cy"), "not enrolled"),
        (lambda folder: change_settings(folder, {"zone": "z" * 500}), "500 bytes"),
        (lambda folder: enroll(folder.parent, ["cy"]), "site init"),
    ],
)
def test_a_refused_command_changes_no_file(folder, attempt, cause):
    (folder / "kept.identity").write_text("someone's")
    before = contents(folder)
    with pytest.raises(InputError, match=cause):
        attempt(folder)
    assert contents(folder) == before


def test_a_name_cannot_reach_outside_the_folder(folder):
    (path,) = enroll(folder, ["../up"])
    assert path.parent == folder
    assert Identity.load(path).certificate.name == "../up"


def test_commands_at_the_same_moment_lose_nothing(folder):
    jobs = [lambda n=n: enroll(folder, [f"p{n}"]) for n in range(8)]
    jobs[3:3] = [lambda: revoke(folder, "bo"), lambda: change_settings(folder, {"range": "5"})]
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(lambda job: job(), jobs))
    site = Site.load(folder)
    assert [each.serial for each in site.enrolled] == list(range(10))
    assert (site.revoked, site.settings, site.epoch) == ((1,), {"zone": "hall", "range": "5"}, 3)
    assert {Identity.load(folder / f"p{n}.identity").site_key for n in range(8)} == {site.site_key}


@pytest.mark.parametrize("writes", range(4))
def test_an_enrolment_cut_short_at_any_write_is_either_undone_or_finished(folder, monkeypatch, writes):
    save, left = Secret.save, iter(range(writes))

    def failing(*arguments, **options):
        if next(left, None) is None:
            raise KeyboardInterrupt
        save(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Secret, "save", failing)
        enroll(folder, ["cy", "di"])
    enroll(folder, ["ed"])
    site = Site.load(folder)
    assert [each.name for each in site.enrolled] == ["ana", "bo", *(["cy", "di"] if writes else []), "ed"]
    assert {Identity.load(path).certificate for path in folder.glob("*.identity")} == set(site.enrolled)
    assert not site.unwritten


def test_a_command_that_cannot_get_the_lock_says_so(folder, monkeypatch):
    monkeypatch.setattr(site_module, "LOCK_PATIENCE", 0.01)
    with site_module.locked(folder), pytest.raises(Exception, match="other site commands must end"):
        enroll(folder, ["cy"])


def test_revoking_renews_the_files_left_in_the_folder_and_frees_the_name(folder):
    old = Identity.load(folder / "bo.identity")
    site = revoke(folder, "bo")
    assert revoke(folder, "bo") == site
    assert Identity.load(folder / "ana.identity").site_key == site.site_key != old.site_key
    assert Identity.load(folder / "bo.identity") == old
    old.told(site.signed_notice).keep_notice()
    new = Identity.load(*enroll(folder, ["bo"]))
    assert new.site_key == site.site_key
    assert new.knows_revoked(old.certificate) and not new.knows_revoked(new.certificate)


def test_a_stored_notice_outlives_an_old_copy_of_the_identity(folder, tmp_path):
    device = (folder / "ana.identity").rename(tmp_path / "ana.identity")
    site = change_settings(folder, {"zone": "", "share_relations": "true"})
    told = Identity.load(device).told(site.signed_notice)
    told.keep_notice()
    assert Identity.load(device).site_key is None
    told.given(site.site_key).keep_notice()
    assert Identity.load(device).site_key == site.site_key
    assert Identity.load(device).settings == {"share_relations": "true"}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "newer ospace"),
        (lambda text: json.dumps(json.loads(text) | {"signing_secret": "A" * 43 + "="}), "does not match"),
        (lambda text: json.dumps(json.loads(text) | {"signed_notice": "AAAA"}), "not its site's"),
    ],
)
def test_a_damaged_identity_is_refused_with_the_cause(folder, damage, cause):
    path = folder / "ana.identity"
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=cause):
        Identity.load(path)


def test_an_identity_that_went_through_notepad_is_the_same(folder):
    path = folder / "ana.identity"
    before = Identity.load(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Identity.load(path) == before


def test_tls_certificates_hold_no_name_and_no_date_that_matters(folder):
    identity = Identity.load(*enroll(folder, ["anastasia"]))
    for pem in identity.tls_chain, identity.tls_authority:
        certificate = x509.load_pem_x509_certificate(os.fsencode(pem))
        assert b"anastasia" not in certificate.tbs_certificate_bytes
        assert identity.authority not in certificate.tbs_certificate_bytes, "handles are keyed with it"
        assert certificate.not_valid_before_utc.year < 1970 and certificate.not_valid_after_utc.year == 9999
