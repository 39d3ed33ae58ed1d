from django.apps.registry import Apps
from django.db import migrations


def make_default(apps: Apps, schema_editor: object) -> None:
    apps.get_model("calendars", "Calendar").objects.create(name="Default calendar", is_default=True)


class Migration(migrations.Migration):
    dependencies = [("calendars", "0001_initial")]
    operations = [migrations.RunPython(make_default, migrations.RunPython.noop)]
