import pytest

from airflow.providers.common.io_xcom.errors import SettingError
from support.backend import facts, pull, push


@pytest.mark.parametrize(
    ("spelling", "ending"),
    [("GZIP", ".gz"), (" gz ", ".gz"), (".gz", ".gz"), ("Zstandard", ".zst"), ("zst", ".zst"), ("None", ".json")],
)
def test_usual_spellings_of_a_compression_work(folder, spelling, ending):
    folder.configure(compression=spelling)
    assert facts(push([1]))["path"].endswith(ending)


@pytest.mark.parametrize("spelling", ["{}", "{}/", " file://{}// ", "FILE://{}", "local://{}", "file://any@{}/./"])
def test_usual_spellings_of_a_folder_work(folder, spelling):
    folder.configure(path=spelling.format(folder.root), threshold=" 1 ")
    row = push([1])
    assert folder.files() == [facts(row)["path"]]
    assert pull(row) == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compression": "gzp"}, "compression is 'gzp'. Choose one of gzip, zstd"),
        ({"threshold": "1 MB"}, "threshold is '1 MB'.*whole number of bytes"),
        ({"path": "bucket/xcom"}, "path is 'bucket/xcom'.*s3://conn_id@bucket"),
        ({"path": "file://tmp/xcom"}, "three slashes"),
        ({"path": "adl://conn@lake/xcom"}, "retired adl://.*abfs://conn_id@container"),
        ({"path": "s3://"}, "must be a URL"),
        ({"path": ""}, "Set .common.io. xcom_objectstorage_path"),
    ],
)
def test_bad_setting_is_named_at_the_first_small_value(folder, options, message):
    folder.configure(**{"threshold": 1000} | options)
    with pytest.raises(SettingError, match=message):
        push(1)


@pytest.mark.parametrize("secret", ["hunter2", "hun/ter2"])
def test_password_in_the_path_is_refused_and_not_repeated(folder, secret):
    folder.configure(path=f"s3://key:{secret}@bucket/xcom")
    with pytest.raises(SettingError, match="holds a password") as refused:
        push(1)
    assert "ter2" not in str(refused.value)


def test_unknown_scheme_names_the_setting(folder):
    folder.configure(path="s4://bucket/xcom")
    with pytest.raises(SettingError, match="s4://.*xcom_objectstorage_path"):
        push([1])


def test_file_format_without_a_path_says_which_setting_to_add(folder):
    folder.configure(path="", threshold=-1)
    assert pull(push([1])) == [1]
    with pytest.raises(SettingError, match="xcom_objectstorage_path"):
        push(b"bytes")
