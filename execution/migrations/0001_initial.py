import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.lookups
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('jobs', '0001_initial'),
        ('triggers', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Part',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('dispatcher', 'Dispatcher'), ('worker', 'Worker')], max_length=10)),
                ('host', models.TextField()),
                ('pid', models.PositiveIntegerField()),
                ('pools', models.JSONField(default=list)),
                ('slots', models.PositiveIntegerField(default=0)),
                ('started_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('seen_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True)),
                ('draining', models.BooleanField(default=False)),
                ('stopped', models.BooleanField(default=False)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Alert',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('run_id', models.BigIntegerField(db_index=True, null=True)),
                ('kind', models.CharField(choices=[('success', 'Succeeded'), ('failure', 'Failed'), ('recovery', 'Recovered'), ('missed', 'Missed'), ('too_long', 'Running too long'), ('deadline', 'Deadline passed')], max_length=8)),
                ('reason', models.TextField()),
                ('log_tail', models.TextField(default='')),
                ('count', models.PositiveIntegerField(default=1)),
                ('created_at', models.DateTimeField(db_index=True)),
                ('updated_at', models.DateTimeField()),
                ('send_at', models.DateTimeField()),
                ('posted', models.BooleanField(default=False)),
                ('read', models.BooleanField(default=False)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.job')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Deadline',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('chain_id', models.BigIntegerField()),
                ('due_at', models.DateTimeField(db_index=True)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('address', models.TextField(default='')),
                ('subject', models.TextField()),
                ('body', models.TextField()),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('next_attempt_at', models.DateTimeField()),
                ('sent_at', models.DateTimeField(null=True)),
                ('error', models.TextField(default='')),
                ('alert', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='deliveries', to='execution.alert')),
                ('channel', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.connection')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Pause',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('started_at', models.DateTimeField()),
                ('started_by', models.CharField(max_length=150)),
                ('message', models.CharField(blank=True, max_length=300)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
            ],
            options={
                'ordering': ['-id'],
                'constraints': [models.UniqueConstraint(django.db.models.lookups.IsNull(models.F('ended_at'), True), condition=models.Q(('ended_at', None)), name='one_pause')],
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('job_name', models.TextField()),
                ('trigger_name', models.TextField(default='')),
                ('started_by', models.CharField(default='', max_length=150)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('timed_out', 'Timed out'), ('cancelled', 'Cancelled'), ('lost', 'Lost'), ('skipped', 'Skipped'), ('missed', 'Missed')], max_length=9)),
                ('cause', models.CharField(choices=[('schedule', 'Schedule'), ('manual', 'Manual'), ('after_job', 'After-job'), ('rerun', 'Rerun')], max_length=9)),
                ('reason', models.TextField()),
                ('note', models.TextField(default='')),
                ('late', models.BooleanField(default=False)),
                ('count', models.PositiveBigIntegerField(default=1)),
                ('scheduled_for', models.DateTimeField()),
                ('last_scheduled_for', models.DateTimeField(null=True)),
                ('timezone', models.CharField(max_length=64)),
                ('overlap', models.CharField(choices=[('wait', 'Wait until it ends'), ('skip', 'Skip this start'), ('allow', 'Start anyway')], max_length=5)),
                ('waits_for', models.CharField(choices=[('turn', "the job's earlier run"), ('join', 'the jobs before it'), ('retry', 'its next attempt')], default='', max_length=5)),
                ('wake_at', models.DateTimeField(null=True)),
                ('pool', models.CharField(max_length=50)),
                ('user_priority', models.PositiveSmallIntegerField(choices=[(0, 'lowest'), (1, 'lower'), (2, 'medium'), (3, 'higher'), (4, 'highest')])),
                ('job_priority', models.PositiveSmallIntegerField(choices=[(0, 'lowest'), (1, 'lower'), (2, 'medium'), (3, 'higher'), (4, 'highest')])),
                ('queued_at', models.DateTimeField(null=True)),
                ('rank', models.FloatField(null=True)),
                ('attempt', models.PositiveSmallIntegerField(default=0)),
                ('started_at', models.DateTimeField(null=True)),
                ('attempt_started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('exit_code', models.IntegerField(null=True)),
                ('lease_until', models.DateTimeField(null=True)),
                ('cancelled_by', models.CharField(default='', max_length=150)),
                ('details', models.JSONField(default=dict)),
                ('execution_user', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
                ('owner', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('parent', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='execution.run')),
                ('root', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='execution.run')),
                ('trigger', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='triggers.trigger')),
                ('worker', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='execution.part')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='LogChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.PositiveSmallIntegerField()),
                ('number', models.PositiveIntegerField()),
                ('text', models.TextField()),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='chunks', to='execution.run')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='RunFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=500)),
                ('target', models.CharField(default='', max_length=250)),
                ('size', models.PositiveIntegerField()),
                ('content', models.BinaryField()),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='files', to='execution.run')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Step',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.PositiveSmallIntegerField()),
                ('target', models.CharField(max_length=250)),
                ('position', models.PositiveSmallIntegerField()),
                ('task_id', models.BigIntegerField()),
                ('task_name', models.TextField()),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('timed_out', 'Timed out'), ('cancelled', 'Cancelled'), ('lost', 'Lost'), ('skipped', 'Skipped'), ('missed', 'Missed')], max_length=9)),
                ('reason', models.TextField(default='')),
                ('exit_code', models.IntegerField(null=True)),
                ('started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='execution.run')),
            ],
            options={
                'ordering': ['attempt', 'target', 'position'],
            },
        ),
        migrations.AddIndex(
            model_name='alert',
            index=models.Index(condition=models.Q(('posted', False)), fields=['send_at'], name='alert_to_post'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(condition=models.Q(('sent_at', None)), fields=['next_attempt_at'], name='delivery_to_send'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['job', 'id'], name='run_of_job'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['state', 'id'], name='run_in_state'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['scheduled_for'], name='run_by_time'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('state', 'queued')), fields=['pool', 'rank', 'id'], name='run_queue'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('finished_at', None)), fields=['job'], name='run_unfinished'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('root__isnull', False)), fields=['root'], name='run_in_chain'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('late', True)), fields=['id'], name='run_late'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(condition=models.Q(('cause', 'schedule'), _negated=True), fields=['cause', 'id'], name='run_unscheduled'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('cause', 'schedule')), fields=('trigger', 'scheduled_for'), name='one_record_for_a_fire'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('state__in', ('queued', 'running')), models.Q(('overlap', 'allow'), _negated=True)), fields=('job',), name='no_overlap'),
        ),
        migrations.AddConstraint(
            model_name='logchunk',
            constraint=models.UniqueConstraint(fields=('run', 'attempt', 'number'), name='one_chunk'),
        ),
        migrations.AddConstraint(
            model_name='runfile',
            constraint=models.UniqueConstraint(fields=('run', 'target', 'name'), name='one_file_of_a_name'),
        ),
        migrations.AddConstraint(
            model_name='step',
            constraint=models.UniqueConstraint(fields=('run', 'attempt', 'target', 'position'), name='one_step'),
        ),
    ]
