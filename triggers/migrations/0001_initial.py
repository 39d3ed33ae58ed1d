import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('calendars', '0001_initial'),
        ('jobs', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Trigger',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('arguments', models.JSONField(blank=True, default=dict)),
                ('env', models.JSONField(blank=True, default=dict, verbose_name='environment')),
                ('vetted_env', models.JSONField(blank=True, default=list, editable=False)),
                ('name', models.CharField(blank=True, max_length=200, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('enabled', models.BooleanField(default=True)),
                ('disabled_by', models.CharField(blank=True, editable=False, max_length=150)),
                ('schedule', models.JSONField()),
                ('timezone', models.CharField(default='UTC', max_length=64, verbose_name='time zone')),
                ('valid_from', models.CharField(blank=True, max_length=32)),
                ('valid_until', models.CharField(blank=True, max_length=32)),
                ('holiday_action', models.CharField(choices=[('execute', 'Run on holidays too'), ('skip', 'Do not run on a holiday'), ('before', 'Run on the working day before'), ('after', 'Run on the working day after')], default='execute', max_length=7)),
                ('misfire', models.CharField(choices=[('skip', 'Skip them'), ('run_once', 'Run the latest once'), ('run_all', 'Run them all, in order')], default='skip', max_length=8)),
                ('overlap', models.CharField(blank=True, choices=[('wait', 'Wait until it ends'), ('skip', 'Skip this start'), ('allow', 'Start anyway')], max_length=5)),
                ('consent_epoch', models.PositiveIntegerField(default=0, editable=False)),
                ('consent_lapsed', models.TextField(blank=True, editable=False)),
                ('profile', models.CharField(blank=True, max_length=50, validators=[django.core.validators.RegexValidator('\\A[a-z0-9][a-z0-9_-]*\\Z', 'Use lower-case letters, digits, - and _.')])),
                ('profile_fallback', models.BooleanField(default=True, verbose_name='fall back to the default variant')),
                ('log_level', models.CharField(choices=[('output', 'All output'), ('steps', 'Only how each step ended'), ('failures', 'Only the output of failed steps'), ('none', 'No log')], default='output', max_length=8)),
                ('registered_at', models.DateTimeField(editable=False)),
                ('handled_until', models.DateTimeField(editable=False)),
                ('next_fire_at', models.DateTimeField(db_index=True, editable=False, null=True)),
                ('due_at', models.DateTimeField(db_index=True, editable=False, null=True)),
                ('fired', models.PositiveBigIntegerField(default=0, editable=False)),
                ('last_finished_at', models.DateTimeField(editable=False, null=True)),
                ('parked_reason', models.TextField(blank=True, editable=False)),
                ('follows_last_run', models.BooleanField(default=False, editable=False)),
                ('reads_calendar', models.BooleanField(default=False, editable=False)),
                ('calendar', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='calendars.calendar')),
                ('consent_entered_by', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='triggers', to='jobs.job')),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('run_as', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['id'],
                'indexes': [models.Index(condition=models.Q(('parked_reason', ''), _negated=True), fields=['job'], name='trigger_parked')],
            },
        ),
    ]
