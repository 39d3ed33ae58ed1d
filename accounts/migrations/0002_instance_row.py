from django.apps.registry import Apps
from django.db import migrations


def make_row(apps: Apps, schema_editor: object) -> None:
    apps.get_model("accounts", "Instance").objects.create()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]
    operations = [migrations.RunPython(make_row, migrations.RunPython.noop)]
